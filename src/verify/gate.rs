//! The gate that judges a unit: its base's, and then the extra commands.

use std::path::PathBuf;

use toml::{Table, Value};

use super::base::gate_in;
use super::unit::Unit;
use crate::checkout::Gate;
use crate::config::{Config, FILE_NAME};
use crate::git::Base;
use crate::model::{Error, Result};

pub fn of(unit: &Unit<'_>, base: &Base) -> Result<Gate> {
    let own = match unit.site.named_config {
        Some(_) => Some(Gate::for_rev(&unit.site, &base.commit)?.1),
        None => gate_in(&unit.site, base)?,
    };
    let (config, root) = own.map_or((None, PathBuf::new()), |gate| (Some(gate.config), gate.root));
    Ok(Gate { config: extended(unit, base, config)?, root, base: Some(Some(base.clone())), pushed: None })
}

/// The additions go into the text, which is what a receipt names, so none can vouch for another gate.
fn extended(unit: &Unit<'_>, base: &Base, own: Option<Config>) -> Result<Config> {
    let Unit { settings, entry, .. } = unit;
    let setup = entry.setup.as_ref().unwrap_or(&settings.setup);
    let gates: Vec<_> = settings.gates.iter().chain(entry.gates.iter()).collect();
    let (mut table, own_setup) = match own {
        Some(own) if gates.is_empty() && setup.is_empty() => return Ok(own),
        Some(own) => (own.source.read()?, own.setup.0),
        None if gates.is_empty() => {
            let error = Error::new(format!(
                "the base `{}` has no {FILE_NAME}, so nothing would be checked",
                base.name
            ));
            return Err(error.help("commit one there, or list commands as `gates` in a units file"));
        }
        None => (Table::new(), Vec::new()),
    };
    let stage = |(number, command): (usize, &String)| {
        let timeout =
            settings.timeout.map(|span| ("timeout", humantime::format_duration(span.0).to_string()));
        let keys = [("name", format!("gates:{number}")), ("run", command.clone())].into_iter().chain(timeout);
        Value::Table(keys.map(|(key, value)| (key.to_owned(), value.into())).collect())
    };
    let mut stages = table.get("stage").and_then(Value::as_array).cloned().unwrap_or_default();
    stages.extend((1..).zip(gates).map(stage));
    table.insert("stage".to_owned(), stages.into());
    table.insert("setup".to_owned(), [&own_setup[..], &setup[..]].concat().into());
    Config::parse(&format!("{}:{FILE_NAME} with the unit's gates", base.name), &table.to_string())
}
