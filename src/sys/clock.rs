//! Wall-clock time, as stored records hold it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

/// How long ago `at_ms` was; `None` if it lies in the future, as after the clock was set back.
pub fn age(at_ms: u64) -> Option<Duration> {
    now_ms().checked_sub(at_ms).map(Duration::from_millis)
}

/// RFC 3339, in UTC.
pub fn timestamp(at_ms: u64) -> String {
    const END_OF_9999: u64 = 253_402_300_799_000;
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(at_ms.min(END_OF_9999))).to_string()
}

/// A moment that is later than the time of every file written so far, and no later than that of any
/// written from now on. Linux dates files by a clock that lags by up to a tick, so this waits that out.
pub fn file_time_boundary() -> SystemTime {
    let now = SystemTime::now();
    #[cfg(target_os = "linux")]
    for _ in 0..40 {
        let file_clock = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
        if Duration::try_from(file_clock).is_ok_and(|file_clock| UNIX_EPOCH + file_clock >= now) {
            break;
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    now
}
