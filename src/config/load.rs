//! Finding `gate.toml` and reading it into a `Config`.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::checks::Builtin;
use super::{Config, Source};
use crate::model::Result;

pub const FILE_NAME: &str = "gate.toml";
pub const MAX_BYTES: u64 = 1 << 20;

/// The nearest `gate.toml` at or above `dir`, no higher than `top`.
pub fn find(dir: &Path, top: Option<&Path>) -> Option<PathBuf> {
    let candidates = dir.ancestors().take_while(|dir| top.is_none_or(|top| dir.starts_with(top)));
    candidates.map(|dir| dir.join(FILE_NAME)).find(|file| file.symlink_metadata().is_ok())
}

impl Config {
    /// Reads and validates `text`. Messages call the file `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let source = Source { name: name.to_owned(), text: text.to_owned() };
        let document = source.document()?;
        let mut config: Self = source.typed(document.clone())?;
        let tables = document.get_ref().get("stage").and_then(|stages| stages.get_ref().as_array());
        for (index, (stage, table)) in config.stages.iter_mut().zip(tables.into_iter().flatten()).enumerate()
        {
            stage.index = index;
            stage.definition = definition(&source, table)?;
            if let Some(name) = stage.uses {
                let no_options = || Spanned::new(table.span(), DeValue::Table(DeTable::new()));
                let check = match table.get_ref().get("with") {
                    Some(options) => Builtin::read(name, &source, options.clone()),
                    None => Builtin::read(name, &source, no_options()).map_err(|error| {
                        error.help(format!("give the options of `{name}` in `with = {{ … }}`"))
                    }),
                };
                stage.check = Some(check?);
                stage.history |= name.reads_history();
            }
        }
        drop(document);
        config.source = source;
        config.validate()?;
        Ok(config)
    }
}

fn definition(source: &Source, table: &Spanned<DeValue<'_>>) -> Result<String> {
    let mut keys: serde_json::Map<String, serde_json::Value> = source.typed(table.clone())?;
    keys.remove("description");
    keys.sort_keys();
    Ok(serde_json::Value::Object(keys).to_string())
}
