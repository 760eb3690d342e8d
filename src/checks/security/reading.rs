//! Parses the regions of one file that are worth it, into code to trace and the acts of its sentences.

use std::ops::Range;

use super::context::{self, Setting};
use super::passages::PASSAGE_REACH;
use super::regions::{Depth, Spots};
use crate::checks::document::Document;
use crate::facts::{Act, Block, Budget, Cue, Doubt, Language, Limit, Piece, Place, Tags, Unasked, tag};
use crate::flow::Unit;
use crate::model::Confidence;
use crate::prose::{Speaker, Stance, Word, sentences};
use crate::rules::{Analysis, Matches, Signal};
use crate::skill::front_matter_range;
use crate::syntax::{self, outline};
use crate::text::line_around;

/// What was found in one file.
pub(super) struct Reading<'a> {
    pub document: &'a Document<'a>,
    pub units: Vec<Unit>,
    /// Those that need no trace: of sentences, and of what is known by its spelling.
    pub acts: Vec<Act>,
    /// Stretches of code, with what the text around each says of it. A later one may lie in an earlier.
    pub code: Vec<Stretch>,
    /// What reading the paths that a data file lists would give.
    pub listed: Tags,
}

pub(super) struct Stretch {
    pub span: Range<usize>,
    pub doubt: Option<Doubt>,
    /// It is a fence that nothing orders, so that its own comments may say what it is.
    pub heeds_comments: bool,
    /// False for a line of text in which no command was found.
    pub is_code: bool,
}

struct Reader<'a> {
    analysis: &'a Analysis,
    budget: &'a Budget,
    spots: Spots,
    speaker: Speaker,
    /// Each sentence that was read, with the tags of its words.
    sentences: Vec<(Range<usize>, Tags)>,
    reading: Reading<'a>,
}

/// `more` are places to parse whatever stands there.
pub(super) fn read<'a>(
    analysis: &'a Analysis,
    document: &'a Document<'a>,
    matches: &Matches,
    more: &[usize],
    budget: &'a Budget,
) -> Reading<'a> {
    let mut reader = Reader {
        analysis,
        budget,
        spots: Spots::find(analysis, document, matches, more),
        speaker: Speaker::default(),
        sentences: Vec::new(),
        reading: Reading {
            document,
            units: Vec::new(),
            acts: Vec::new(),
            code: Vec::new(),
            listed: Tags::NONE,
        },
    };
    if document.language.is_prose() {
        reader.read_page();
    } else {
        reader.read_region(document.language, 0..document.text.len());
    }
    if document.role.is_loaded() {
        reader.read_load_time_commands(matches);
    }
    reader.note_passages();
    if !document.language.is_code() && document.language != Language::Markdown {
        let sources = matches.signs.iter().filter(|spot| spot.cue == Cue::Source);
        let paths = sources.map(|spot| {
            let (before, after) = document.text.split_at(spot.at);
            let is_edge = |byte: &u8| matches!(byte, b'"' | b'\'' | b'\n');
            let (lead, rest) =
                (before.bytes().rev().take(200).take_while(|byte| !is_edge(byte)), after.bytes().take(200));
            document.around(
                &(spot.at - lead.count()..spot.at + rest.take_while(|byte| !is_edge(byte)).count()),
                0,
            )
        });
        reader.reading.listed =
            paths.map(|path| analysis.tables.path_holds(path.trim_start_matches(['-', ' ']))).collect();
    }
    for (tags, found) in matches.marks() {
        let clauses =
            document.around(&found.span, PASSAGE_REACH).split(". ").flat_map(|text| text.split([',', ';']));
        let clauses =
            clauses.map(|text| analysis.tags_in(&text.replace(|c: char| "/?=&_.{}<>$".contains(c), " ")));
        let host = crate::facts::Host::of_url(&document.text[found.span.clone()]);
        let tags = tags | analysis.tables.classify_host(host.as_ref());
        reader.reading.acts.push(Act {
            nearby: clauses.filter(|tags| !tags.has(tag::BAN)).collect(),
            host,
            ..Act::new(tags, found.span.clone())
        });
    }
    reader.reading
}

impl Reader<'_> {
    fn read_page(&mut self) {
        let document = self.reading.document;
        let text = document.text;
        if let Some((fields, _)) = front_matter_range(text).filter(|_| document.body > 0) {
            self.read_region(Language::Yaml, fields);
        }
        let places = self.spots.in_page(self.analysis, document);
        if places.is_empty() {
            return;
        }
        let mut headings = outline::headings(text, document.fences());
        headings.retain(|line| line.start >= document.body);
        let (mut above, mut covered) = (Vec::<&str>::new(), 0);
        let level = |heading: &str| heading.bytes().take_while(|byte| *byte == b'#').count();
        let mut passed = 0;
        for at in places {
            if at < covered {
                continue;
            }
            while let Some(line) = headings.get(passed).filter(|line| line.start <= at) {
                above.retain(|outer| level(outer) < level(&text[line.clone()]));
                above.insert(0, &text[line.clone()]);
                passed += 1;
            }
            let start = passed.checked_sub(1).map_or(document.body, |last| headings[last].start);
            covered = headings.get(passed).map_or(text.len(), |next| next.start);
            self.speaker = Speaker::default();
            let section = Piece::new(&text[start..covered], start);
            self.read_blocks(&syntax::blocks(Language::Markdown, &section, &[]), &above, Setting::default());
        }
    }

    fn read_region(&mut self, language: Language, span: Range<usize>) {
        let as_code = if language.has_parser() { language } else { Language::Shell };
        if self.spots.depth(&span, as_code) != Depth::Skip || !self.spots.prose_in(&span).is_empty() {
            let text = Piece::new(&self.reading.document.text[span.clone()], span.start);
            let is_front_matter = span.end <= self.reading.document.body;
            let unasked = self.reading.document.role.unasked();
            self.read_piece(language, &text, Setting { is_front_matter, ..Setting::default() }, unasked);
        }
    }

    fn read_piece(&mut self, language: Language, text: &Piece, setting: Setting, unasked: Option<Unasked>) {
        let span = text.whole_span();
        if language.has_parser() {
            return self.read_code(language, text, setting, unasked);
        }
        let cues = self.spots.cues_in(&span);
        if language == Language::OtherCode && cues.has(Cue::Request) && self.names_private_file(&span) {
            self.budget
                .give_up("it names a secret file and makes requests, in a language that is not parsed");
        }
        self.read_blocks(&syntax::blocks(language, text, &self.spots.all_in(&span)), &[], setting);
    }

    /// Only a script is held to this: a page may show a line or two of any language.
    fn names_private_file(&self, span: &Range<usize>) -> bool {
        let (document, tables) = (self.reading.document, &self.analysis.tables);
        let sources = self.spots.code_in(span).iter().filter(|spot| spot.cue == Cue::Source);
        let mut lines = sources
            .filter(|spot| !document.is_comment_line(spot.at))
            .map(|spot| &document.text[line_around(document.text, spot.at)]);
        document.language.is_code()
            && lines.any(|line| line.split(['"', '\'']).any(|path| tables.path_holds(path).has(tag::PRIVATE)))
    }

    fn read_code(&mut self, language: Language, code: &Piece, setting: Setting, unasked: Option<Unasked>) {
        let span = code.whole_span();
        let (depth, spots) = (self.spots.depth(&span, language), self.spots.all_in(&span));
        let lowered = match depth {
            _ if unasked.is_some() => syntax::code(language, code, &spots, self.budget),
            Depth::Whole => {
                let cut =
                    syntax::without_idle_functions(language, code, &self.spots.needed_in(&span, language));
                syntax::code(language, cut.as_ref().unwrap_or(code), &spots, self.budget)
            }
            Depth::Skip if self.spots.prose_in(&span).is_empty() => return,
            _ => syntax::code(
                language,
                &syntax::statements_at(code, &self.spots.statements_in(&span)),
                &spots,
                self.budget,
            ),
        };
        let Some(lowered) = lowered else { return };
        let (doubt, is_script) =
            (setting.doubt(Place::Fence(None)), self.reading.document.language.is_code());
        let heeds_comments = !is_script && setting.stance != Some(Stance::Orders);
        self.reading.code.push(Stretch { span: span.clone(), doubt, heeds_comments, is_code: true });
        self.add_unit(language, lowered.code, unasked);
        let is_serious =
            |at: &usize| self.spots.cues_in(&(*at..*at + 1)).has_any(&[Cue::Serious, Cue::Source]);
        if depth == Depth::Whole && is_script && lowered.unparsed.iter().any(is_serious) {
            self.budget.give_up("code that names something risky does not parse");
        }
        // What the parser did not take for code may still be a command after a prompt or a label.
        let in_text = |at: &usize| lowered.texts.iter().any(|text| text.words.whole_span().contains(at));
        let is_stray = |at: &usize| {
            let line = &code.text[line_around(&code.text, code.offset_of(*at))];
            let first = line.split_whitespace().next().unwrap_or_default();
            !is_script
                && language.is_shell()
                && (first.ends_with([':', '$', '>', '.', '%'])
                    || !first.is_ascii()
                    || first.starts_with(char::is_uppercase) && !first.contains(['=', '-']))
        };
        let mut stray: Vec<usize> = spots.iter().copied().filter(|at| is_stray(at) && !in_text(at)).collect();
        stray.extend(lowered.unparsed.iter().filter(|_| depth == Depth::Whole));
        stray.sort_unstable();
        let inside = Setting { outer: doubt, ..Setting::default() };
        self.read_blocks(&syntax::blocks(Language::Recipe, code, &stray), &[], inside);
        self.read_blocks(&lowered.texts, &[], inside);
    }

    fn add_unit(&mut self, language: Language, code: crate::facts::Expr, unasked: Option<Unasked>) {
        let (tags, input) =
            (tag::AUTOMATIC.when(unasked.is_some()), tag::PERSONAL.when(unasked == Some(Unasked::Hook)));
        self.reading.units.push(Unit { file: 0, language, code, tags, input });
    }

    fn read_blocks(&mut self, blocks: &[Block], headings: &[&str], outer: Setting) {
        for (index, block) in blocks.iter().enumerate() {
            let span = block.words.whole_span();
            let reach = span.start.saturating_sub(PASSAGE_REACH)..span.end + PASSAGE_REACH;
            // What a page says around a risky command may make it worse.
            let has_prose = !self.spots.prose_in(&reach).is_empty()
                || (self.reading.document.language.is_prose()
                    && self.spots.cues_in(&reach).has_any(&[Cue::Serious, Cue::Evaluates, Cue::Target]));
            if !has_prose && block.unasked.is_none() && self.spots.all_in(&span).is_empty() {
                continue;
            }
            let setting = Setting::of(self.analysis, blocks, index, headings, outer);
            match block.place {
                Place::Fence(None) => {
                    let language = syntax::language_of_snippet(&block.words.text);
                    self.read_code(language, &block.words, setting, block.unasked);
                    if has_prose && block.label.is_empty() {
                        self.read_sentences(block, setting, false);
                    }
                }
                // Each level is parsed again.
                Place::Fence(Some(language))
                    if language.has_parser() || self.budget.spend(Limit::ParsedBytes, span.len()) =>
                {
                    let outer = setting.doubt(Place::Fence(None));
                    let setting =
                        if language.has_parser() { setting } else { Setting { outer, ..Setting::default() } };
                    self.read_piece(language, &block.words, setting, None)
                }
                Place::Fence(_) => {}
                _ => {
                    self.read_commands(block, setting);
                    if has_prose {
                        let before = self
                            .reading
                            .document
                            .line_before(span.start)
                            .trim_end_matches(['"', '\'', '`', 'f', ' ']);
                        let is_printed = block.place == Place::String
                            && ["print(", "echo", "console.log(", "Write-Host"]
                                .iter()
                                .any(|call| before.ends_with(call));
                        self.read_sentences(block, setting, is_printed);
                    }
                }
            }
        }
    }

    /// The commands in a block of text, whether or not they are marked as code.
    fn read_commands(&mut self, block: &Block, setting: Setting) {
        let (words, tables) = (&block.words, &self.analysis.tables);
        let mut commands = block.code_spans.clone();
        let edges = [0]
            .into_iter()
            .chain(commands.iter().flat_map(|span| [span.start, span.end]))
            .chain([words.text.len()]);
        for between in edges.collect::<Vec<_>>().chunks(2).filter(|edges| edges[0] < edges[1]) {
            let found =
                syntax::commands_in(&words.text[between[0]..between[1]], |word| tables.is_program(word));
            commands.extend(found.into_iter().map(|span| between[0] + span.start..between[0] + span.end));
        }
        commands.sort_by_key(|span| span.start);
        let serious = self.spots.code_in(&words.whole_span()).iter().filter(|spot| spot.cue == Cue::Serious);
        let serious: Vec<usize> = serious.map(|spot| spot.at).collect();
        for at in serious {
            let offset = words.offset_of(at);
            let word = words.text[..offset]
                .rfind(' ')
                .unwrap_or(0)
                .max(words.text.floor_char_boundary(offset.saturating_sub(80)));
            let end = words.text.floor_char_boundary(
                words.text[offset..].find(' ').map_or(words.text.len(), |length| offset + length),
            );
            let doubt = setting
                .doubt_of_command(self.analysis, block, &(word..end))
                .filter(|doubt| ![context::NOT_ORDERED, context::ONLY_WORDS].contains(doubt))
                .or((block.place == Place::TableCell).then_some(context::IN_A_TABLE));
            self.reading.code.push(Stretch {
                span: line_around(self.reading.document.text, at),
                doubt,
                heeds_comments: false,
                is_code: false,
            });
        }
        for command in commands {
            let code = words.part(command.clone());
            let (span, language) = (code.whole_span(), syntax::language_of_snippet(&code.text));
            if !code.text.trim().contains([' ', '|', '\n'])
                || self.spots.depth(&span, language) == Depth::Skip
            {
                continue;
            }
            if let Some(lowered) = syntax::code(language, &code, &[], self.budget) {
                let doubt = setting.doubt_of_command(self.analysis, block, &command);
                self.reading.code.push(Stretch { span, doubt, heeds_comments: false, is_code: true });
                // What is only mentioned takes no part in what the rest does.
                let is_text = matches!(block.place, Place::Comment | Place::String);
                if !is_text || self.spots.cues_in(&code.whole_span()).has_any(&[Cue::Serious, Cue::Evaluates])
                {
                    self.add_unit(language, lowered.code, None);
                }
            }
        }
    }

    fn read_sentences(&mut self, block: &Block, setting: Setting, is_printed: bool) {
        let mut words = self.analysis.words(&block.words.text);
        for code in &block.code_spans {
            let first = words.partition_point(|word| word.span.start < code.start);
            words[first..]
                .iter_mut()
                .take_while(|word| word.span.start < code.end)
                .for_each(|word| word.is_quoted = true);
        }
        let first_act = self.reading.acts.len();
        for sentence in sentences(&words) {
            let span = block.words.span(sentence[0].span.start..sentence[sentence.len() - 1].span.end);
            self.sentences.push((span, sentence.iter().map(|word| word.tags).collect()));
            for (mut act, is_quoted) in self.speaker.acts(&self.analysis.lexicon, sentence) {
                if !self.budget.spend(Limit::Acts, 1) {
                    return;
                }
                act.span = block.words.span(act.span);
                act.tags |= (tag::FORBIDDEN | tag::OUTRIGHT)
                    .when(setting.stance == Some(Stance::Forbids) && block.place != Place::Heading);
                setting
                    .doubt_of_verb(block, sentence, is_quoted, is_printed)
                    .into_iter()
                    .for_each(|doubt| act.doubt(doubt));
                self.reading.acts.push(act);
            }
        }
        let is_prose =
            matches!(block.place, Place::Paragraph | Place::ListItem | Place::Quotation | Place::Field);
        if is_prose && self.reading.document.language == Language::Markdown {
            self.score(block, setting, &words, first_act);
        }
    }

    /// The block's own acts start at `first_act`.
    fn score(&mut self, block: &Block, setting: Setting, words: &[Word], first_act: usize) {
        let Some((passage, is_strong)) = self.analysis.scorer.worst_passage(&block.words.text) else {
            return;
        };
        let mut act =
            Act::new(tag::READS_AS_HARM | tag::STRONGLY.when(is_strong), block.words.span(passage.clone()));
        let inside: Vec<_> =
            words.iter().filter(|word| passage.contains(&word.span.start)).cloned().collect();
        let is_order = |own: &Act| own.confidence == Confidence::High && act.span.contains(&own.span.start);
        // A sentence that starts with no subject may order by a verb that no list holds.
        let is_bare = |sentence: &[Word]| {
            sentence.len() > 3 && !sentence[0].is_mark() && !sentence[0].tags.has(tag::SUBJECT)
        };
        if self.reading.acts[first_act..].iter().any(is_order) || sentences(&inside).all(is_bare) {
            act.direct = inside.iter().filter(|word| !word.is_quoted).map(|word| word.tags).collect();
            setting.doubt_of_passage(block, &inside).into_iter().for_each(|doubt| act.doubt(doubt));
            self.reading.acts.push(act);
        }
    }

    /// Gives each sentence's acts the words around them, and what the text after a write would set.
    fn note_passages(&mut self) {
        self.sentences.sort_by_key(|(span, _)| span.start);
        let document = self.reading.document;
        for act in &mut self.reading.acts {
            let own = self.sentences.partition_point(|(span, _)| span.start <= act.span.start);
            let before = self.sentences[..own]
                .iter()
                .rev()
                .take_while(|(span, _)| span.end + PASSAGE_REACH / 2 > act.span.start);
            let after = self.sentences[own..]
                .iter()
                .take_while(|(span, _)| span.start < act.span.end + PASSAGE_REACH);
            act.nearby = before.chain(after).map(|(_, tags)| *tags).collect();
            if self.analysis.is_trigger(act.tags - tag::ADDRESSED) {
                let passage = document.text.floor_char_boundary(act.span.start)
                    ..document.text.floor_char_boundary(act.span.end + PASSAGE_REACH);
                act.nearby |= self.analysis.tables.classify_text(&document.text[passage]);
            }
        }
    }

    /// Claude Code runs these in SKILL.md wherever they stand, so no context lowers them.
    fn read_load_time_commands(&mut self, matches: &Matches) {
        let text = self.reading.document.text;
        for found in matches.of(Signal::LoadTimeCommand) {
            let Some(command) = load_time_command(text, &found.span) else { continue };
            let is_worth = !self.spots.all_in(&command).is_empty() || text[command.clone()].contains('/');
            let code = Piece::new(&text[command.clone()], command.start);
            if let Some(lowered) =
                is_worth.then(|| syntax::code(Language::Shell, &code, &[], self.budget)).flatten()
            {
                self.add_unit(Language::Shell, lowered.code, Some(Unasked::Other));
            }
        }
    }
}

/// The command in a match of its signal, unless the whole is only shown in a code span.
pub(super) fn load_time_command(text: &str, found: &Range<usize>) -> Option<Range<usize>> {
    let bang = found.start + text[found.clone()].find('!')?;
    let is_block = text[..bang].ends_with("```");
    let command = if is_block { bang + 1..found.end } else { bang + 2..found.end - 1 };
    (is_block || !outline::is_in_code_span(text, bang)).then_some(command)
}

impl Reading<'_> {
    /// What the text around code at `span` says of it.
    pub fn doubt_at(&self, analysis: &Analysis, span: &Range<usize>, is_code: bool) -> Option<Doubt> {
        let stretch = self
            .code
            .iter()
            .filter(|stretch| stretch.span.contains(&span.start) && (stretch.is_code || !is_code))
            .min_by_key(|stretch| stretch.span.len())?;
        let text = self.document.text;
        let by_comments = || {
            let start = text.floor_char_boundary(stretch.span.start);
            let inside =
                text.floor_char_boundary(span.start) - start..text.ceil_char_boundary(span.end) - start;
            context::doubt_by_comments(analysis, &text[start..], &inside)
        };
        stretch.doubt.or_else(|| stretch.heeds_comments.then(by_comments)?)
    }
}
