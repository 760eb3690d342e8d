//! A Sigstore bundle, the DSSE envelope in it, and the in-toto statement in that.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::Value;

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "https://model_signing/signature/v1.0";
const LONGEST_CHAIN: usize = 8;

pub(super) enum Material {
    /// The signer's certificate first.
    Chain(Vec<Vec<u8>>),
    /// A short-lived certificate, which only a transparency log vouches for.
    Keyless(Vec<u8>),
    /// The key's name, and perhaps nothing of the key.
    Key(String),
}

pub(super) struct Bundle {
    pub material: Material,
    pub signature: Vec<u8>,
    payload: Vec<u8>,
}

#[derive(Deserialize)]
pub(super) struct Manifest {
    pub resources: Vec<Resource>,
    pub serialization: Serialization,
}

#[derive(Deserialize)]
pub(super) struct Resource {
    pub name: String,
    pub digest: String,
}

#[derive(Deserialize)]
pub(super) struct Serialization {
    pub method: String,
    pub hash_type: String,
    #[serde(default)]
    pub allow_symlinks: bool,
    #[serde(default)]
    pub ignore_paths: Vec<String>,
}

fn bytes(value: &Value, what: &str) -> Result<Vec<u8>, String> {
    let text = value.as_str().ok_or_else(|| format!("it has no {what}"))?.trim_end_matches('=');
    let decoded = STANDARD_NO_PAD.decode(text).or_else(|_| URL_SAFE_NO_PAD.decode(text));
    decoded.map_err(|_| format!("its {what} is not Base64"))
}

impl Bundle {
    pub fn parse(text: &str) -> Result<Self, String> {
        let root: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        let (envelope, material) = (&root["dsseEnvelope"], &root["verificationMaterial"]);
        if !root["mediaType"].as_str().is_some_and(|kind| kind.starts_with(MEDIA_TYPE)) {
            return Err("it is not a Sigstore bundle".into());
        }
        if envelope["payloadType"] != PAYLOAD_TYPE {
            return Err("it has no envelope with an in-toto statement".into());
        }
        let certificate = |value: &Value| bytes(&value["rawBytes"], "certificate");
        let key = &material["publicKey"];
        let material = match material["x509CertificateChain"]["certificates"].as_array() {
            Some(chain) if (1..=LONGEST_CHAIN).contains(&chain.len()) => {
                Material::Chain(chain.iter().map(certificate).collect::<Result<_, _>>()?)
            }
            Some(_) => return Err(format!("its chain does not have 1 to {LONGEST_CHAIN} certificates")),
            None if key.is_object() => {
                Material::Key(key["hint"].as_str().or(key["rawBytes"].as_str()).unwrap_or_default().into())
            }
            None => Material::Keyless(certificate(&material["certificate"])?),
        };
        let signature = bytes(&envelope["signatures"][0]["sig"], "signature")?;
        Ok(Self { material, signature, payload: bytes(&envelope["payload"], "payload")? })
    }

    /// What was signed: DSSE's pre-authentication encoding.
    pub fn message(&self) -> Vec<u8> {
        let head = format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), self.payload.len());
        [head.as_bytes(), &self.payload].concat()
    }

    pub fn manifest(&self) -> Result<Manifest, String> {
        let mut statement: Value = serde_json::from_slice(&self.payload)
            .map_err(|error| format!("its payload is not JSON: {error}"))?;
        if statement["_type"] != STATEMENT_TYPE || statement["predicateType"] != PREDICATE_TYPE {
            return Err("its statement is not a model signature of version 1.0".into());
        }
        serde_json::from_value(statement["predicate"].take())
            .map_err(|error| format!("its list of files is malformed: {error}"))
    }
}
