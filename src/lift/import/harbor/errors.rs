//! Whether a Harbor trial's reward stands after an exception, as Harbor 0.26's `error_policy.py` has it.

use serde_json::Value;

/// The exceptions that void a reward, since they are no fault of the agent. Any other leaves it
/// standing: an agent that runs out of time or context has failed the task.
const VOIDING: [&str; 50] = [
    // The sandbox.
    "AddTestsDirError",
    "AgentSetupTimeoutError",
    "DownloadVerifierDirError",
    "EnvironmentStartTimeoutError",
    "GKEExecStreamClosedError",
    "GKEPodNotFoundError",
    "HealthcheckError",
    "MemoryLimitExceededError",
    "RuntimeRequestError",
    "SSHAccessError",
    "SandboxBuildFailedError",
    "SandboxLikelyOutOfMemoryError",
    "ServiceOperationsUnsupportedError",
    "VercelScopeError",
    // The model's endpoint.
    "APIConnectionError",
    "APIError",
    "APIResponseValidationError",
    "AgentAuthenticationError",
    "ApiConnectionClosedError",
    "ApiConnectionError",
    "ApiError",
    "ApiInternalServerError",
    "ApiOverloadedError",
    "ApiProviderResourceNotFoundError",
    "ApiRateLimitError",
    "ApiResponseStalledError",
    "ApiUsageLimitError",
    "AuthenticationError",
    "BadRequestError",
    "BudgetExceededError",
    "InternalServerError",
    "ModelNotFoundError",
    "NetworkConnectionError",
    "NotFoundError",
    "PermissionDeniedError",
    "RateLimitError",
    "ServiceUnavailableError",
    "Timeout",
    "UnknownApiError",
    "UnprocessableEntityError",
    "UnsupportedModelParametersError",
    "UnsupportedParamsError",
    // The verifier.
    "RegradeError",
    "RewardFileEmptyError",
    "RewardFileNotFoundError",
    "VerifierOutputParseError",
    "VerifierTimeoutError",
    // The job itself.
    "CancelledError",
    "DspyImportError",
    "MissingExtraError",
];

/// What the result records comes first: only Harbor 0.25 and later write it.
pub fn has_valid_reward(result: &Value) -> bool {
    let steps = result["step_results"].as_array().into_iter().flatten();
    let exceptions = steps.chain([result]).map(|holder| &holder["exception_info"]);
    exceptions.filter(|exception| !exception.is_null()).all(|exception| {
        let kind = exception["exception_type"].as_str().unwrap_or_default();
        let recorded = [
            &exception["policy"],
            &exception["policy_override"],
            &result["config"]["override_error_policy"][kind],
        ];
        let said = recorded.into_iter().find_map(|policy| policy["has_valid_reward"].as_bool());
        said.unwrap_or(!VOIDING.contains(&kind))
    })
}
