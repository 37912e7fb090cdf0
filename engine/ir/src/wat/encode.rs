//! Encodes standard text as a validated binary with wasm-tools, and locates any error.

use wasmparser::{BinaryReaderError, FromReader, Parser, Payload, SectionLimited, Validator, WasmFeatures};

use super::items::Space;

pub(super) struct EncodeError {
    pub message: String,
    pub location: ErrorLocation,
}

pub(super) enum ErrorLocation {
    /// An offset in the text.
    Text(usize),
    /// An index among the items that the module defines rather than imports.
    Definition(Space, usize),
    TypeField(usize),
    Import(usize),
    Export(usize),
    Start,
    /// The index of a body, and of an instruction in it.
    Code(usize, usize),
    Unknown,
}

pub(super) fn encode_text(text: &str) -> Result<Vec<u8>, EncodeError> {
    let malformed = |error: wast::Error| EncodeError {
        message: error.message(),
        location: ErrorLocation::Text(error.span().offset()),
    };
    let mut lexer = wast::lexer::Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    let buffer = wast::parser::ParseBuffer::new_with_lexer(lexer).map_err(malformed)?;
    let binary = wast::parser::parse::<wast::Wat>(&buffer)
        .and_then(|mut module| module.encode())
        .map_err(malformed)?;
    match validate_binary(&binary) {
        Ok(()) => Ok(binary),
        Err(error) => {
            let location = locate_offset(&binary, error.offset()).unwrap_or(ErrorLocation::Unknown);
            Err(EncodeError { message: error.message().to_owned(), location })
        }
    }
}

pub(super) fn validate_binary(binary: &[u8]) -> Result<(), BinaryReaderError> {
    let features = WasmFeatures::default() | WasmFeatures::LEGACY_EXCEPTIONS | WasmFeatures::WIDE_ARITHMETIC;
    Validator::new_with_features(features).validate_all(binary).map(drop)
}

fn locate_offset(binary: &[u8], offset: u64) -> Option<ErrorLocation> {
    fn find_entry_index<'a, T: FromReader<'a>>(section: SectionLimited<'a, T>, offset: u64) -> usize {
        let starts = section.into_iter_with_offsets().map_while(Result::ok);
        starts.take_while(|(start, _)| *start <= offset).count().saturating_sub(1)
    }
    let mut location = None;
    let mut bodies = 0;
    for payload in Parser::new(0).parse_all(binary) {
        let payload = payload.ok()?;
        let start = match &payload {
            Payload::CodeSectionEntry(body) => body.range().start,
            other => other.as_section().map_or(0, |(_, range)| range.start),
        };
        if start > offset {
            break;
        }
        location = Some(match payload {
            Payload::TypeSection(section) => ErrorLocation::TypeField(find_entry_index(section, offset)),
            Payload::ImportSection(section) => ErrorLocation::Import(find_entry_index(section, offset)),
            Payload::FunctionSection(section) => {
                ErrorLocation::Definition(Space::Func, find_entry_index(section, offset))
            }
            Payload::TableSection(section) => {
                ErrorLocation::Definition(Space::Table, find_entry_index(section, offset))
            }
            Payload::MemorySection(section) => {
                ErrorLocation::Definition(Space::Memory, find_entry_index(section, offset))
            }
            Payload::TagSection(section) => {
                ErrorLocation::Definition(Space::Tag, find_entry_index(section, offset))
            }
            Payload::GlobalSection(section) => {
                ErrorLocation::Definition(Space::Global, find_entry_index(section, offset))
            }
            Payload::ElementSection(section) => {
                ErrorLocation::Definition(Space::Elem, find_entry_index(section, offset))
            }
            Payload::DataSection(section) => {
                ErrorLocation::Definition(Space::Data, find_entry_index(section, offset))
            }
            Payload::ExportSection(section) => ErrorLocation::Export(find_entry_index(section, offset)),
            Payload::StartSection { .. } => ErrorLocation::Start,
            Payload::CodeSectionEntry(body) => {
                bodies += 1;
                if body.range().end <= offset {
                    continue;
                }
                let operators =
                    body.get_operators_reader().ok()?.into_iter_with_offsets().map_while(Result::ok);
                ErrorLocation::Code(
                    bodies - 1,
                    operators.take_while(|(_, start)| *start <= offset).count().saturating_sub(1),
                )
            }
            _ => continue,
        });
    }
    location
}
