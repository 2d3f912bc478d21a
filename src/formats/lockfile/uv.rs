//! uv.lock.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Lockfile {
    /// Asked for so that an empty file is not taken for a lockfile.
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default, rename = "package")]
    pub packages: Vec<Package>,
}

#[derive(Debug, Deserialize)]
pub struct Package {
    /// In its normal form.
    pub name: String,
    /// Left out where a build works it out.
    pub version: Option<String>,
    pub source: Source,
}

#[derive(Debug, Deserialize)]
pub struct Source {
    pub editable: Option<String>,
    pub directory: Option<String>,
}

/// Whether two versions differ in no more than letter case, separators and leading zeros.
pub fn same_version(a: &str, b: &str) -> bool {
    let parts = |version: &str| -> Vec<Vec<u8>> {
        let runs = version.as_bytes().chunk_by(|a, b| {
            a.is_ascii_digit() && b.is_ascii_digit() || a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
        });
        let runs = runs.filter(|run| run[0].is_ascii_alphanumeric());
        runs.map(|run| run.iter().skip_while(|byte| **byte == b'0').map(u8::to_ascii_lowercase).collect())
            .collect()
    };
    parts(a) == parts(b)
}
