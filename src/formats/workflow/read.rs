//! From YAML to the model. A part of the wrong shape is an error, since it would otherwise go unchecked.

use super::{Action, Container, Input, Job, Permissions, RunSettings, Step, Trigger, Variables, Workflow};
use crate::formats::yaml::{self, Error, Node};

type Result<T> = std::result::Result<T, Error>;

const STEP_KINDS: [&str; 6] = ["run", "uses", "parallel", "wait", "wait-all", "cancel"];

impl Workflow {
    pub fn parse(text: &str) -> Result<Self> {
        let node = document(text, "a workflow")?;
        let on = node.get("on").ok_or_else(|| node.error("the workflow has no `on`"))?;
        let jobs = table(&node, "jobs")?;
        if jobs.is_empty() {
            return Err(node.error("the workflow has no `jobs`"));
        }
        Ok(Self {
            triggers: triggers(on)?,
            inputs: on.get("workflow_call").map_or(Ok(Vec::new()), inputs)?,
            env: variables(&node, "env")?,
            defaults: defaults(&node)?,
            permissions: permissions(&node)?,
            jobs: jobs.iter().map(|(id, body)| job(id, body)).collect::<Result<_>>()?,
            node,
        })
    }
}

impl Action {
    pub fn parse(text: &str) -> Result<Self> {
        let node = document(text, "an action")?;
        let runs = node.get("runs").filter(|runs| runs.get("using").is_some());
        let runs = runs.ok_or_else(|| node.error("the action has no `runs.using`"))?;
        let is_composite = runs.get("using").is_some_and(|it| it.text().eq_ignore_ascii_case("composite"));
        let steps = is_composite.then(|| steps(runs, "steps")).transpose()?;
        Ok(Self { inputs: inputs(&node)?, steps, node })
    }
}

fn document(text: &str, what: &str) -> Result<Node> {
    let node = yaml::parse(text)?;
    if !node.is_mapping() {
        return Err(node.error(format!("{what} must be a mapping")));
    }
    let merge = node.descendants().flat_map(Node::entries).find(|(key, _)| key.plain() == Some("<<"));
    match merge {
        Some((key, _)) => Err(key.error("GitHub does not support the merge key `<<`")),
        None => Ok(node),
    }
}

fn triggers(on: &Node) -> Result<Vec<Trigger>> {
    let trigger = |event: &Node, settings: Option<&Node>| {
        let event = event.as_str().ok_or_else(|| event.error("`on` must name events"))?;
        Ok(Trigger { event: event.to_owned(), settings: settings.cloned() })
    };
    if on.is_mapping() {
        on.entries().iter().map(|(event, settings)| trigger(event, Some(settings))).collect()
    } else {
        on.one_or_many().iter().map(|event| trigger(event, None)).collect()
    }
}

fn inputs(owner: &Node) -> Result<Vec<Input>> {
    let input = |(name, body): &(Node, Node)| Input {
        name: name.text().to_owned(),
        default: body.get("default").cloned(),
    };
    Ok(table(owner, "inputs")?.iter().map(input).collect())
}

fn job(id: &Node, node: &Node) -> Result<Job> {
    let (uses, steps) = (scalar(node, "uses")?, steps(node, "steps")?);
    if uses.is_some() != steps.is_empty() {
        return Err(id.error(format!("the job `{}` must have either `steps` or `uses`", id.text())));
    }
    let needs = node.get("needs").map_or(&[][..], Node::one_or_many).iter();
    let needs =
        needs.map(|id| id.as_str().map(str::to_owned).ok_or_else(|| id.error("`needs` must name jobs")));
    let services = node.get("services").map_or(&[][..], Node::entries).iter();
    let services = services.map(|(name, body)| Ok((name.text().to_owned(), container(body)?)));
    Ok(Job {
        id: id.text().to_owned(),
        line: id.line,
        needs: needs.collect::<Result<_>>()?,
        condition: scalar(node, "if")?,
        runs_on: node.get("runs-on").cloned(),
        matrix: node.get("strategy").and_then(|strategy| own_or(strategy, "matrix")),
        container: node.get("container").map(container).transpose()?,
        services: services.collect::<Result<_>>()?,
        environment: node.get("environment").and_then(|environment| own_or(environment, "name")),
        continue_on_error: scalar(node, "continue-on-error")?,
        timeout_minutes: node.get("timeout-minutes").cloned(),
        permissions: permissions(node)?,
        env: variables(node, "env")?,
        defaults: defaults(node)?,
        outputs: variables(node, "outputs")?,
        uses,
        with: variables(node, "with")?,
        secrets: variables(node, "secrets")?,
        steps,
        node: node.clone(),
    })
}

fn steps(owner: &Node, key: &str) -> Result<Vec<Step>> {
    shaped(owner, key, Node::is_sequence, "a list")?.map_or(&[][..], Node::items).iter().map(step).collect()
}

fn step(node: &Node) -> Result<Step> {
    if node.entries().iter().filter(|(key, _)| STEP_KINDS.contains(&key.text())).count() != 1 {
        return Err(node.error("a step must have either `run` or `uses`"));
    }
    Ok(Step {
        condition: scalar(node, "if")?,
        continue_on_error: scalar(node, "continue-on-error")?,
        env: variables(node, "env")?,
        run: scalar(node, "run")?,
        settings: run_settings(node)?,
        uses: scalar(node, "uses")?,
        with: variables(node, "with")?,
        parallel: steps(node, "parallel")?,
    })
}

fn container(node: &Node) -> Result<Container> {
    Ok(Container { env: variables(node, "env")? })
}

fn defaults(owner: &Node) -> Result<RunSettings> {
    owner.at(&["defaults", "run"]).map_or(Ok(RunSettings::default()), run_settings)
}

fn run_settings(node: &Node) -> Result<RunSettings> {
    Ok(RunSettings { shell: scalar(node, "shell")?, working_directory: scalar(node, "working-directory")? })
}

fn permissions(owner: &Node) -> Result<Option<Permissions>> {
    let fits = |node: &Node| node.is_mapping() || matches!(node.text(), "read-all" | "write-all");
    Ok(shaped(owner, "permissions", fits, "a mapping, `read-all` or `write-all`")?.cloned().map(Permissions))
}

fn variables(owner: &Node, key: &str) -> Result<Variables> {
    let Some(node) = shaped(owner, key, |node| !node.is_sequence(), "a mapping")? else {
        return Ok(Variables::default());
    };
    let entries = node.entries().iter().map(|(name, value)| (name.text().to_owned(), value.clone()));
    Ok(Variables { entries: entries.collect(), computed: (!node.is_mapping()).then(|| node.clone()) })
}

/// For a value with a short form and a long one, such as `environment: a` and `environment: {name: a}`.
fn own_or(node: &Node, key: &str) -> Option<Node> {
    if node.is_mapping() { node.get(key).cloned() } else { Some(node.clone()) }
}

fn table<'a>(owner: &'a Node, key: &str) -> Result<&'a [(Node, Node)]> {
    Ok(shaped(owner, key, Node::is_mapping, "a mapping")?.map_or(&[], Node::entries))
}

fn scalar(owner: &Node, key: &str) -> Result<Option<Node>> {
    Ok(shaped(owner, key, |node| node.as_str().is_some(), "a single value")?.cloned())
}

fn shaped<'a>(owner: &'a Node, key: &str, fits: fn(&Node) -> bool, shape: &str) -> Result<Option<&'a Node>> {
    match owner.get(key) {
        Some(node) if !fits(node) => Err(node.error(format!("`{key}` must be {shape}"))),
        found => Ok(found),
    }
}

#[cfg(test)]
mod tests {
    use super::super::all_steps;
    use super::*;

    #[test]
    fn triggers_come_as_a_name_a_list_or_a_mapping() {
        let read = |on| Workflow::parse(&format!("on: {on}\njobs: {{a: {{uses: ./x.yml}}}}")).unwrap();
        for on in ["push", "[fork, push]", "{push: }"] {
            let last = read(on).triggers.pop().unwrap();
            assert_eq!((&*last.event, last.filter("tags")), ("push", None));
        }
        assert_eq!(read("{push: {tags: v*}}").triggers[0].filter("tags"), Some(vec!["v*"]));
    }

    #[test]
    fn parallel_steps_are_found_in_order() {
        let text =
            "on: push\njobs:\n a:\n  steps:\n  - parallel: [run: a, run: b]\n  - wait-all:\n  - run: c";
        let workflow = Workflow::parse(text).unwrap();
        let scripts = all_steps(&workflow.jobs[0].steps).filter_map(|step| step.run.as_ref());
        assert_eq!(scripts.map(Node::text).collect::<String>(), "abc");
    }

    #[test]
    fn a_part_of_the_wrong_shape_is_refused_at_its_line() {
        for (job, refusal) in [
            ("steps: make", "line 4: `steps` must be a list"),
            ("steps: [name: x]", "line 4: a step must have either `run` or `uses`"),
            ("steps: [run: [a]]", "line 4: `run` must be a single value"),
            ("runs-on: x", "line 3: the job `a` must have either `steps` or `uses`"),
            ("<<: {steps: [run: a]}", "line 4: GitHub does not support the merge key `<<`"),
        ] {
            let error = Workflow::parse(&format!("on: push\njobs:\n  a:\n    {job}\n")).unwrap_err();
            assert_eq!(error.to_string(), refusal);
        }
    }
}
