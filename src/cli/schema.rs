//! `gate schema`.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::exit;
use crate::config::Config;
use crate::config::checks::{self, Name};
use crate::model::Result;
use crate::project::Site;
use crate::report::formats::Evidence;
use crate::report::terminal::Stream;

/// Print the JSON Schema of gate.toml or of the JSON report
#[derive(clap::Args)]
pub struct Args {
    /// The document to describe
    #[arg(value_enum, value_name = "config|report")]
    of: Document,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Document {
    /// gate.toml, for editors
    Config,
    /// What `gate run --json` and `gate report --format json` print
    Report,
}

impl Args {
    pub fn run(self, _: &Site) -> Result<u8> {
        // The draft that editors and validators most widely support.
        let settings = SchemaSettings::draft07();
        Stream::Out.json(&match self.of {
            Document::Config => config(settings.into_generator()),
            Document::Report => {
                settings.for_serialize().into_generator().root_schema_for::<Evidence<'_>>().into()
            }
        });
        Ok(exit::OK)
    }
}

/// The derived schema, with the rules that span several keys.
fn config(mut generator: SchemaGenerator) -> Value {
    let options = [
        (Name::InstallFresh, generator.subschema_for::<checks::install_fresh::Options>()),
        (Name::Dco, generator.subschema_for::<checks::dco::Options>()),
        (Name::Guards, generator.subschema_for::<checks::guards::Options>()),
        (Name::Parity, generator.subschema_for::<checks::NoOptions>()),
        (Name::Coverage, generator.subschema_for::<checks::coverage::Options>()),
        (Name::Changes, generator.subschema_for::<checks::changes::Options>()),
        (Name::Smoke, generator.subschema_for::<checks::smoke::Options>()),
        (Name::Boot, generator.subschema_for::<checks::boot::Options>()),
    ];
    let mut schema = generator.into_root_schema_for::<Config>().to_value();
    let by_uses = options.iter().map(|(name, options)| with_by_uses(*name, options, &schema)).collect();
    schema["required"] = json!(["stage"]);
    schema["properties"]["stage"]["minItems"] = json!(1);
    let stage = &mut schema["definitions"]["Stage"];
    stage["allOf"] = by_uses;
    stage["anyOf"] = json!([{ "required": ["run"] }, { "required": ["uses"] }]);
    stage["dependencies"] = json!({ "with": ["uses"] });
    schema
}

/// Holds a stage that uses `name` to `options`, which refers to a definition in `schema`.
fn with_by_uses(name: Name, options: &Schema, schema: &Value) -> Value {
    let pointer = options.get("$ref").and_then(Value::as_str).unwrap_or_default().trim_start_matches('#');
    let has_required_keys = schema.pointer(&format!("{pointer}/required")).is_some();
    json!({
        "if": { "properties": { "uses": { "const": name } }, "required": ["uses"] },
        "then": { "properties": { "with": options }, "required": Vec::from_iter(has_required_keys.then_some("with")) },
    })
}
