//! Rule data, the operator's policy, and the prefilter.
