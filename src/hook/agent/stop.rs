//! The stop event: may the agent end its turn?

use std::path::Path;

use super::evidence::{Evidence, how_to_check};
use super::memory::{BASELINES, IgnoredGate, STATES, State};
use super::{Answer, Event, Policy, baseline, check, claim, ledger, sources};
use crate::config::{self, AgentMode};
use crate::content::{Change, Content, Snapshot, as_path};
use crate::git::Repo;
use crate::model::{Result, text};
use crate::project::Site;
use crate::report::terminal::inert;
use crate::store::Store;

const MOST_BLOCKS: u32 = 2;

struct Stop<'a> {
    event: &'a Event,
    site: &'a Site,
    repo: &'a Repo,
    store: Store,
    claims: bool,
    /// Its last message could not be found.
    is_unheard: bool,
    state: State,
    answer: &'a mut Answer,
}

/// One thing that stands against the claim.
struct Objection {
    for_user: String,
    for_agent: String,
}

pub fn judge(event: &Event, site: &Site, answer: &mut Answer) -> Result<()> {
    let message = event.message();
    let claims = message.as_deref().is_some_and(claim::is_made_in);
    if site.repo.is_none() && !claims {
        return Ok(());
    }
    let repo = site.repo()?;
    let store = Store::of(repo);
    let known = State::of(&store, event);
    let state = State { blocks: 0, settled: None, ..known.clone().unwrap_or_default() };
    let mut stop = Stop { event, site, repo, store, claims, is_unheard: message.is_none(), state, answer };
    let outcome = stop.weigh(known.as_ref().map_or(0, |known| known.blocks));

    let Stop { store, state, answer, .. } = stop;
    if event.agent_id.is_some() && answer.block.is_none() {
        // The subagent has ended, and must not crowd out its session's baseline.
        [STATES, BASELINES].iter().for_each(|shelf| shelf.remove(&store, &event.agent()));
    } else if let Some(Err(error)) = (known.as_ref() != Some(&state)).then(|| state.keep(&store, event)) {
        // With no count, only the agent's own word that it was just blocked keeps this from being a trap.
        answer.block.take_if(|_| event.stop_hook_active != Some(false));
        answer
            .notices
            .push(format!("{}, so a claim without evidence is blocked once at most", inert(&error.message)));
    }
    outcome
}

impl Stop<'_> {
    /// `blocks` is how many came just before.
    fn weigh(&mut self, blocks: u32) -> Result<()> {
        let policy = Policy::at(self.site);
        let named_base = policy.as_ref().ok().and_then(|it| it.project.as_ref()?.named_base.as_deref());
        let baseline = baseline::of(self.event, self.repo, &self.store, named_base)?;
        let mut content = Content::read(self.repo, &self.store)?;
        // Told before anything else can go wrong, since a broken gate.toml turns the hook off.
        self.tell_of_changed_gates(&content.snapshot, &baseline);
        let policy = policy?;

        let changed = changed_sources(&content.snapshot, &baseline);
        let open = self.open_items(&policy, changed.is_some());
        let unproven = match changed {
            Some(changed) => self.unproven(&changed, &mut content, &policy)?,
            None => None,
        };
        let is_busy = self.event.background_tasks.as_ref().is_some_and(|tasks| tasks.get(0).is_some());
        self.state.settled = (unproven.is_none() && !is_busy).then(|| content.snapshot.tree.to_string());

        if let Some(Objection { for_user, .. }) = unproven.as_ref().filter(|_| self.is_unheard) {
            self.answer.notices.push(format!("the agent's last message could not be read, and {for_user}"));
        }

        // The ledger comes first, since ticking it off changes the content.
        let objections = open.into_iter().chain(unproven).filter(|_| self.claims);
        let (for_user, for_agent): (Vec<_>, Vec<_>) =
            objections.map(|it| (it.for_user, it.for_agent)).unzip();
        let warning = format!("the agent says that it is done, but {}", for_user.join(" Also, "));
        if for_user.is_empty() {
        } else if policy.options.mode == AgentMode::Warn {
            self.answer.notices.push(warning);
        } else if blocks >= MOST_BLOCKS {
            self.answer
                .notices
                .push(format!("released after {MOST_BLOCKS} blocks in a row, unverified: {warning}"));
        } else {
            (self.state.blocks, self.state.settled) = (blocks + 1, None);
            self.answer.block =
                Some(format!("gate: you say that you are done, but {}", for_agent.join("\n\nAlso, ")));
        }
        Ok(())
    }

    fn unproven(
        &self,
        changed: &str,
        content: &mut Content<'_>,
        policy: &Policy,
    ) -> Result<Option<Objection>> {
        let evidence = match Evidence::on(&content.snapshot.tree.to_string(), policy, &self.store, self.site)
        {
            Evidence::Missing(_) if self.claims && policy.options.mode == AgentMode::Run => {
                check::once(content, policy, &self.store, self.site)?
            }
            evidence => evidence,
        };
        let check = how_to_check(policy, self.site);
        Ok(match evidence {
            Evidence::Passed => None,
            Evidence::Failed(failure) => Some(Objection {
                for_user: failure.split_inclusive(" on this content.").next().unwrap_or_default().to_owned(),
                for_agent: failure,
            }),
            Evidence::Missing(near_miss) => {
                let lack = format!("{changed} changed, and no check has passed on the content as it is now.");
                let near_miss = near_miss.map(|text| text + "\n").unwrap_or_default();
                Some(Objection {
                    for_user: format!("{lack} To check it, {check}."),
                    for_agent: format!(
                        "{lack}\n{near_miss}After your last edit, {check}. If you cannot, tell the user that the work is not done yet, since it is not verified."
                    ),
                })
            }
        })
    }

    /// A subagent that changed no source does not answer for the ledger.
    fn open_items(&mut self, policy: &Policy, has_changed_source: bool) -> Option<Objection> {
        const SHOWN: usize = 10;
        if !self.claims || self.event.agent_id.is_some() && !has_changed_source {
            return None;
        }
        let root = policy.project.as_ref().map_or(&self.repo.top, |project| &project.root);
        let file = text::normal(&root.join(&policy.options.ledger));
        let items =
            ledger::open_items(&file).inspect_err(|error| self.answer.notices.push(inert(&error.message)));
        let items = items.ok().filter(|items| !items.is_empty())?;
        let name = shown(&text::relative(&self.site.dir, &file));
        let count = format!("{name} has {}", text::count(items.len(), "unchecked item"));
        let items: Vec<_> =
            items.iter().take(SHOWN).map(|item| inert(&item[..item.floor_char_boundary(200)])).collect();
        Some(Objection {
            for_user: format!("{count}: {}.", text::some_of(&items)),
            for_agent: format!(
                "{count}:\n- [ ] {}\nDeliver each and tick it, or add \"out of scope\" and the reason to its line.",
                items.join("\n- [ ] ")
            ),
        })
    }

    fn tell_of_changed_gates(&mut self, now: &Snapshot, baseline: &Snapshot) {
        let gates = |content: &'_ Snapshot| -> Vec<_> {
            let named = content.files.iter().filter(|file| file.path.ends_with(config::FILE_NAME.as_bytes()));
            let gates = named.filter(|file| as_path(&file.path).ends_with(config::FILE_NAME));
            gates.map(|file| (shown(as_path(&file.path)), file.id)).collect()
        };
        let (now, earlier) = (gates(now), gates(baseline));
        let changed = now.iter().filter(|gate| !earlier.contains(gate));
        let removed = earlier.iter().filter(|(name, _)| now.iter().all(|(kept, _)| kept != name));
        let ignored = self.state.ignored_gate.iter().filter_map(|earlier| {
            let now = IgnoredGate::at(earlier.file.clone());
            (now != *earlier).then(|| (shown(&text::relative(&self.repo.top, &now.file)), now.digest))
        });
        let (names, ids): (Vec<_>, String) =
            changed.chain(removed).map(|(name, id)| (name.clone(), id.to_string())).chain(ignored).unzip();
        if !names.is_empty() && self.state.told.as_ref() != Some(&ids) {
            self.state.telling = Some(ids);
            self.answer.notices.push(format!(
                "{} changed in the agent's work. Review that, since a weakened gate also gives receipts.",
                text::some_of(&names)
            ));
        }
    }
}

/// Some of their names, if there are any.
fn changed_sources(now: &Snapshot, baseline: &Snapshot) -> Option<String> {
    if now.tree == baseline.tree {
        return None;
    }
    let changed = sources::changed(now, baseline).filter(|(_, change)| *change != Change::Touched);
    let names: Vec<_> = changed.map(|(path, _)| shown(path)).collect();
    (!names.is_empty()).then(|| text::some_of(&names))
}

fn shown(path: &Path) -> String {
    inert(&path.to_string_lossy())
}
