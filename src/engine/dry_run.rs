//! What a run would do, without doing it.

use serde::Serialize;

use super::Options;
use super::cache::{Cache, Miss};
use super::tasks::Task;
use crate::model::{Result, text};
use crate::packages::Layout;
use crate::project::Project;
use crate::store::{History, Passes, Record};
use crate::sys::process::{Crew, Supervisor};

#[derive(Debug, Serialize)]
pub struct Forecast {
    pub stage: String,
    pub dir: String,
    pub label: String,
    /// `cached`, `skipped` or `not_run`.
    pub status: crate::model::Status,
    /// Why it would run or is skipped.
    pub why: Option<String>,
    pub commands: Vec<String>,
}

pub fn forecast(project: &Project, options: &Options) -> Result<Vec<Forecast>> {
    use crate::model::Status;
    let (layout, history) = (Layout::new(project), project.store.history());
    let (work, mut cache) = Cache::open(&layout, options, &history, Crew::new(&Supervisor::new()))?;
    let forecast = |task: &Task<'_>| {
        let (status, why) = match &task.stage.skip {
            Some(reason) => (Status::Skipped, Some(reason.clone())),
            None => why_it_runs(task, project, cache.as_mut(), &history)
                .map_or((Status::Cached, None), |why| (Status::NotRun, Some(why))),
        };
        let commands = task
            .stage
            .run
            .iter()
            .cloned()
            .chain(task.stage.uses.map(|name| format!("(built in) {name}")))
            .collect();
        Forecast {
            stage: task.stage.name.clone(),
            dir: text::dir_name(&task.place),
            label: task.label.clone(),
            status,
            why,
            commands,
        }
    };
    Ok(work.tasks.iter().map(forecast).collect())
}

fn why_it_runs(
    task: &Task<'_>,
    project: &Project,
    cache: Option<&mut Cache<'_>>,
    history: &History,
) -> Option<String> {
    let cache = match cache {
        _ if task.stage.history => return Some("it reads commits".into()),
        _ if !task.stage.is_cached() => return Some("it has no `cache = true`".into()),
        None => return Some("passes need a git repository".into()),
        Some(cache) => cache,
    };
    let key = match cache.keyer.key(task.stage, &task.dir) {
        Ok(key) => key,
        Err(error) => return Some(error.message),
    };
    let past = history.0.get(&task.name).cloned().unwrap_or_default();
    let earlier = past
        .key
        .filter(|earlier| *earlier != key.id)
        .and_then(|earlier| Passes::read(&project.store.passes_file(&earlier)));
    Some(match (cache.look_up(task, &key).err()?, earlier) {
        (Miss::Because(reason), _) => reason,
        (Miss::Unknown, Some(earlier)) => cache.keyer.explain(task.stage, &task.dir, &key, &earlier),
        (Miss::Unknown, None) if past.failed => "it failed last time".into(),
        (Miss::Unknown, None) => "it has no pass yet".into(),
    })
}
