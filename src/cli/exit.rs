//! Exit codes.

use crate::model::{NoVerdict, Report, Verdict};

pub const OK: u8 = 0;
pub const FAIL: u8 = 1;
pub const ERROR: u8 = 2;
pub const REVIEW: u8 = 3;
pub const TRY_AGAIN: u8 = 75;

pub fn ok_if(success: bool) -> u8 {
    if success { OK } else { FAIL }
}

pub fn stopped_by(signal: i32) -> u8 {
    u8::try_from(128 + signal).unwrap_or(ERROR)
}

pub fn of(report: &Report, fail_on_review: bool) -> u8 {
    match (report.verdict, &report.no_verdict) {
        (Some(Verdict::Fail), _) => FAIL,
        (Some(Verdict::ReviewRequired), _) if fail_on_review => REVIEW,
        (Some(_), _) => OK,
        (None, Some(NoVerdict::Interrupted { signal })) => stopped_by(*signal),
        (None, Some(NoVerdict::LeaseWaitRanOut { .. } | NoVerdict::ContentChanged { .. })) => TRY_AGAIN,
        (None, _) => ERROR,
    }
}
