//! Shell scripts in files and in arguments, and the files that interpreters run.

use std::io::Read;
use std::path::Path;

use super::{Opened, Reach, Reached, Via, derived, is_python, lenient_text, start_from};
use crate::formats::shell::{Command, Input, Mask, Start, UNKNOWN};
use crate::sys::fs::open;

const SHELLS: [&str; 4] = ["bash", "sh", "dash", "zsh"];
const INTERPRETERS: [&str; 8] = ["node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php"];
const LONGEST_SHEBANG: u64 = 256;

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
                outer.file = arguments.iter().find_map(|word| self.file_named(&command.dir, word));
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
        let Some(file) = words.first().and_then(|name| self.file_named(&outer.command.dir, name)) else {
            return Ok(());
        };
        outer.file = Some(file.clone());
        let Some(start) = start.or_else(|| start_of_program(&file, &outer.command)) else { return Ok(()) };
        let script = self.text(&file)?;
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
}

/// How the shell starts that runs `file` as a program, if a shell does.
fn start_of_program(file: &Path, command: &Command) -> Option<Start> {
    let head = open(file, u64::MAX).and_then(|file| lenient_text(file.take(LONGEST_SHEBANG))).ok();
    let Some(line) = head.as_deref().and_then(|head| head.lines().next()?.strip_prefix("#!")) else {
        return (file.extension()? == "sh").then(|| start_from(command));
    };
    let words: Vec<_> = line.split([' ', '/']).collect();
    words.iter().any(|word| SHELLS.contains(word)).then(|| start_from(command).with_options(&words))
}
