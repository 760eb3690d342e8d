//! Whether an envelope's signature holds, and whether its signer chains to one of the operator's roots.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, TrustAnchor, UnixTime,
};
use sha2::{Digest, Sha256};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, RawPublicKeyEntity};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::bundle::{Bundle, Material};
use crate::model::{AtPath, Result};
use crate::text::Redacted;

const LARGEST_FILE: u64 = 4 << 20;
/// The object identifier 1.3.6.1.5.5.7.3.3.
const CODE_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 3];

/// Root certificates, and bare public keys.
#[derive(Debug, Clone, Default)]
pub struct Roots {
    anchors: Vec<TrustAnchor<'static>>,
    keys: Vec<SubjectPublicKeyInfoDer<'static>>,
}

/// What the operator asks of signatures.
#[derive(Debug, Clone, Default)]
pub struct Trust {
    pub roots: Roots,
    /// By name: a source's own roots, and whether its skills must be `verified`.
    pub sources: BTreeMap<String, (Roots, bool)>,
}

impl Trust {
    pub fn roots_for(&self, source: &str) -> Vec<&Roots> {
        let own = self.sources.get(source).map(|(roots, _)| roots);
        [&self.roots].into_iter().chain(own).filter(|roots| !roots.is_empty()).collect()
    }

    /// Only what is asked of `source`, now asked of `name`.
    pub fn as_for(&self, name: &str, source: Option<&str>) -> Self {
        let own = source.and_then(|source| self.sources.get(source));
        Self {
            roots: self.roots.clone(),
            sources: own.map(|own| (name.into(), own.clone())).into_iter().collect(),
        }
    }

    pub fn is_required_of(&self, source: &str) -> bool {
        self.sources.get(source).is_some_and(|(_, is_required)| *is_required)
    }

    /// `None` if nothing is asked.
    pub fn digest(&self) -> Option<String> {
        let is_set = !self.roots.is_empty() || !self.sources.is_empty();
        is_set.then(|| crate::model::Digest::of(format!("{self:?}").as_bytes()).to_string())
    }
}

impl Roots {
    /// Each file is PEM, with any number of certificates and public keys, or one certificate in DER.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut roots = Self::default();
        for path in paths {
            let bytes = crate::disk::read_limited(path, LARGEST_FILE).at_input(path)?;
            let text = crate::text::decode(&bytes).into_owned().into_bytes();
            let mut certificates =
                CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>().at_input(path)?;
            let keys = SubjectPublicKeyInfoDer::pem_slice_iter(&text)
                .collect::<Result<Vec<_>, _>>()
                .at_input(path)?;
            if certificates.is_empty() && keys.is_empty() {
                certificates.push(bytes.into());
            }
            for certificate in &certificates {
                let anchor = webpki::anchor_from_trusted_cert(certificate);
                roots
                    .anchors
                    .push(anchor.map_err(|_| "not a certificate or a public key").at_input(path)?.to_owned());
            }
            roots.keys.extend(keys);
        }
        Ok(roots)
    }

    pub fn is_empty(&self) -> bool {
        self.anchors.is_empty() && self.keys.is_empty()
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn key_name(key: &[u8]) -> String {
    format!("key {}", hex(&Sha256::digest(key)[..16]))
}

/// Only what the bundle's author wrote is redacted: a fingerprint would be taken for a secret.
fn shown(name: impl ToString) -> String {
    Redacted::shortened(&name.to_string(), 200).into_string()
}

/// `None` if the key is of a kind that cannot be checked.
fn signature_holds(key: &SubjectPublicKeyInfoDer, bundle: &Bundle) -> Option<bool> {
    let (entity, message) = (RawPublicKeyEntity::try_from(key).ok()?, bundle.message());
    let outcome = |algorithm: &&dyn SignatureVerificationAlgorithm| match entity.verify_signature(
        *algorithm,
        &message,
        &bundle.signature,
    ) {
        Ok(()) => Some(true),
        Err(webpki::Error::InvalidSignatureForPublicKey) => Some(false),
        Err(_) => None,
    };
    ALL_VERIFICATION_ALGS.iter().filter_map(outcome).max()
}

/// The signer, and why it is not trusted if it is not. An error is a signature that does not hold.
pub(super) fn check(bundle: &Bundle, roots: &[&Roots]) -> Result<(String, Option<String>), String> {
    let (leaf, above) = match &bundle.material {
        Material::Chain(chain) => (&chain[0], Some(&chain[1..])),
        Material::Keyless(leaf) => (leaf, None),
        Material::Key(hint) => {
            let mut keys = roots.iter().flat_map(|roots| &roots.keys);
            return Ok(match keys.find(|key| signature_holds(key, bundle) == Some(true)) {
                Some(key) => (key_name(key), None),
                None => (
                    format!("unknown {}", key_name(hint.as_bytes())),
                    Some("it is signed by no trusted key".into()),
                ),
            });
        }
    };
    let (der, malformed) = (CertificateDer::from(leaf.as_slice()), "its certificate is malformed");
    let (entity, parsed) = (
        EndEntityCert::try_from(&der).map_err(|_| malformed)?,
        Certificate::from_der(leaf).map_err(|_| malformed)?,
    );
    let key = entity.subject_public_key_info();
    let holds = signature_holds(&key, bundle);
    if holds == Some(false) {
        return Err("its signature does not fit its contents".into());
    }
    let Some(above) = above else {
        let why = "it is a keyless Sigstore bundle, whose transparency log is not checked";
        return Ok((format!("keyless {}", identity(&parsed)), Some(why.into())));
    };
    let anchors: Vec<TrustAnchor> = roots.iter().flat_map(|roots| roots.anchors.clone()).collect();
    let above: Vec<CertificateDer> = above.iter().map(|certificate| certificate.as_slice().into()).collect();
    let usage = KeyUsage::required_if_present(CODE_SIGNING);
    let distrust = match entity.verify_for_usage(
        ALL_VERIFICATION_ALGS,
        &anchors,
        &above,
        UnixTime::now(),
        usage,
        None,
        None,
    ) {
        _ if holds.is_none() => Some("its key is of a kind that cannot be checked"),
        Ok(_) => None,
        Err(_) if anchors.is_empty() => Some("no trust root was given"),
        Err(webpki::Error::CertExpired { .. } | webpki::Error::CertNotValidYet { .. }) => {
            Some("a certificate of its chain is not valid today")
        }
        Err(_) => Some("its certificate does not lead to a trusted root for signing code"),
    };
    Ok((
        format!("{} ({})", shown(parsed.tbs_certificate().subject()), key_name(&key)),
        distrust.map(str::to_owned),
    ))
}

/// A keyless signer has a new key each time, so it is known by its workflow or address. The latter is personal.
fn identity(certificate: &Certificate) -> String {
    let names = certificate.tbs_certificate().get_extension::<SubjectAltName>().ok().flatten();
    match names.and_then(|(_, names)| names.0.into_iter().next()) {
        Some(GeneralName::UniformResourceIdentifier(uri)) => {
            shown(uri.as_str().split('@').next().unwrap_or_default())
        }
        Some(GeneralName::Rfc822Name(address)) => hex(&Sha256::digest(address.as_str())[..8]),
        _ => String::new(),
    }
}
