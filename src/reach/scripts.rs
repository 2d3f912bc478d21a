//! Shell scripts in files and in arguments, and the files that interpreters run.

use std::path::PathBuf;

use super::{Opened, Reach, Reached, Via, derived, is_python, start_from};
use crate::formats::shell::{Command, Input, Mask, Start, UNKNOWN};
use crate::model::text;

const SHELLS: [&str; 4] = ["bash", "sh", "dash", "zsh"];
const INTERPRETERS: [&str; 8] = ["node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php"];

impl Reach {
    pub(super) fn open_script(&mut self, outer: &mut Reached) -> Opened {
        let command = outer.command.clone();
        let (program, arguments) = (command.program(), command.arguments());
        if SHELLS.contains(&program) {
            return self.open_shell(outer, &command);
        }
        match program {
            "source" | "." => self.open_file(outer, arguments, Some(start_from(&command))),
            "eval" => self.open_text(outer, &arguments.join(" "), start_from(&command)),
            "find" => {
                self.open_find(outer, &command);
                Ok(())
            }
            _ if is_python(program) || INTERPRETERS.contains(&program) => {
                outer.file = arguments.iter().find_map(|word| self.file_named(&command, word));
                Ok(())
            }
            _ if command.words[0].contains(['/', '.']) => self.open_file(outer, &command.words, None),
            _ => Ok(()),
        }
    }

    fn open_shell(&mut self, outer: &mut Reached, command: &Command) -> Opened {
        let words = &command.words;
        let is_option = |at: usize| {
            words[at].starts_with(['-', '+'])
                || words[at - 1].starts_with('-') && words[at - 1].ends_with('o')
        };
        let (options, operands) =
            words.split_at((1..words.len()).find(|at| !is_option(*at)).unwrap_or(words.len()));
        let has = |letter| {
            options.iter().any(|it| it.starts_with('-') && !it.starts_with("--") && it.contains(letter))
        };
        let start = start_from(command).with_options(options);
        match (operands, &command.input) {
            // `-n` only checks the syntax.
            _ if has('n') => Ok(()),
            ([script, rest @ ..], _) if has('c') => {
                self.open_text(outer, script, Start { arguments: Some(rest.to_vec()), ..start })
            }
            ([], Input::Text(script)) => self.open_text(outer, script, start),
            _ => self.open_file(outer, operands, Some(start)),
        }
    }

    fn open_text(&mut self, outer: &mut Reached, script: &str, start: Start) -> Opened {
        outer.via = Via::Launcher;
        self.enter(outer, script, start, None)
    }

    /// `words` are a file and its arguments. With no `start`, the file's first line says whether it is shell.
    fn open_file(&mut self, outer: &mut Reached, words: &[String], start: Option<Start>) -> Opened {
        let Some(file) = words.first().and_then(|name| self.file_named(&outer.command, name)) else {
            return Ok(());
        };
        outer.file = Some(file.clone());
        let Some(script) = self.text(&file) else { return Ok(()) };
        let start = start.or_else(|| {
            let line = script.lines().next()?.strip_prefix("#!")?;
            let line: Vec<_> = line.split([' ', '/']).map(str::to_owned).collect();
            line.iter()
                .any(|word| SHELLS.contains(&word.as_str()))
                .then(|| start_from(&outer.command).with_options(&line))
        });
        let Some(start) = start else { return Ok(()) };
        outer.via = Via::Partly;
        self.enter(outer, &script, Start { arguments: Some(words.to_vec()), ..start }, Some((&file, 1)))
    }

    fn open_find(&mut self, outer: &mut Reached, command: &Command) {
        for action in command.words.split(|word| word == "-exec" || word == "-execdir").skip(1) {
            let words: Vec<_> = action.iter().take_while(|word| *word != ";" && *word != "+").collect();
            // Only with `+` does find fail when its command does.
            let lost = action.get(words.len()).is_none_or(|end| end == ";").then_some(Mask::Pipe);
            if let Some(inner) =
                derived(command, words.iter().map(|word| word.replace("{}", UNKNOWN)).collect())
            {
                self.launch(outer, Command { mask: command.mask.or(lost), ..inner });
            }
        }
    }

    pub(super) fn file_named(&self, command: &Command, word: &str) -> Option<PathBuf> {
        Some(text::normal(&command.dir.join(word)))
            .filter(|file| file.starts_with(&self.top) && file.is_file())
    }
}
