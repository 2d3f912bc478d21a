//! The records that the whole gate succeeded on one content, or failed on it in a fresh checkout.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Record, Store};
use crate::model::Verdict;
use crate::sys::clock;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    /// The git tree id.
    pub content: String,
    /// See `Config::id`.
    pub config: String,
    pub verdict: Verdict,
    pub score: u32,
    pub warnings: Vec<String>,
    /// When the oldest of its checks passed.
    pub at_ms: u64,
}

impl Record for Receipt {}

impl Store {
    pub fn receipt(&self, content: &str, config: &str, max_age: Duration) -> Option<Receipt> {
        self.judgement(content, config, max_age).filter(|it| it.verdict != Verdict::Fail)
    }

    /// Whether the content's last run in a fresh checkout failed. Only another such run can overturn that.
    pub fn has_failed_afresh(&self, content: &str, config: &str, max_age: Duration) -> bool {
        self.judgement(content, config, max_age).is_some_and(|it| it.verdict == Verdict::Fail)
    }

    fn judgement(&self, content: &str, config: &str, max_age: Duration) -> Option<Receipt> {
        let receipt = Receipt::read(&self.receipt_file(content, config))?;
        (receipt.content == content && receipt.config == config && clock::age(receipt.at_ms)? <= max_age)
            .then_some(receipt)
    }

    pub fn receipt_file(&self, content: &str, config: &str) -> PathBuf {
        self.dir.join(super::RECEIPTS).join(format!("{content}-{config}"))
    }
}
