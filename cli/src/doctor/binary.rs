//! What a program's or library's file shows of its threading.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs::File;
use std::path::Path;

use memchr::memmem;
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{NativeEndian, ReadCache, StringTable, elf};

use super::catalogue::{INTERFACES, OPENBLAS_TEXT};
use super::pools::POOLS;

/// Larger sections are GPU code, of which a process may load gigabytes.
const MAX_SEARCHED: u64 = 64 << 20;

const ENDIAN: NativeEndian = NativeEndian {};

type Header = elf::FileHeader64<NativeEndian>;
type Data<'a> = &'a ReadCache<File>;
type Sections<'a> = SectionTable<'a, Header, Data<'a>>;
type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The symbols are those of the catalogue's interfaces.
#[derive(Default)]
pub struct Binary {
    /// Not the weak ones, by which a library only asks whether a runtime is there.
    pub imports: BTreeSet<String>,
    pub exports: BTreeSet<String>,
    /// The exports that the file itself reaches through the loader, so that a preload wins.
    pub replaceable: BTreeSet<String>,
    /// Entry points that it defines and does not export, unless it is stripped.
    pub hidden: BTreeSet<String>,
    /// Those of the catalogue's texts that it holds.
    pub texts: BTreeSet<&'static str>,
}

impl Binary {
    pub fn read(path: &Path) -> Result<Binary> {
        let data = &ReadCache::new(File::open(path)?);
        let sections = &Header::parse(data)?.sections(ENDIAN, data)?;
        if sections.is_empty() {
            return Err("it has no section headers".into());
        }
        let mut binary = Binary::default();
        let exports = binary.read_dynamic_symbols(sections, data)?;
        if !exports.is_empty() {
            binary.read_relocations(sections, data, &exports)?;
        }
        binary.read_hidden_symbols(sections, data)?;
        binary.read_texts(sections, data)?;
        Ok(binary)
    }

    /// Returns the exports by their index.
    fn read_dynamic_symbols<'a>(
        &mut self,
        sections: &Sections<'a>,
        data: Data<'a>,
    ) -> Result<BTreeMap<u32, String>> {
        let mut exports = BTreeMap::new();
        for (index, (name, symbol)) in (0..).zip(symbols(sections, data, elf::SHT_DYNSYM)?) {
            if !INTERFACES.iter().any(|interface| interface.owns(name)) {
                continue;
            }
            if !symbol.is_undefined(ENDIAN) {
                exports.insert(index, name.to_owned());
            } else if !symbol.is_weak() {
                self.imports.insert(name.to_owned());
            }
        }
        self.exports = exports.values().cloned().collect();
        Ok(exports)
    }

    fn read_relocations<'a>(
        &mut self,
        sections: &Sections<'a>,
        data: Data<'a>,
        exports: &BTreeMap<u32, String>,
    ) -> Result<()> {
        let is_loaded = |flags| flags & u64::from(elf::SHF_ALLOC) != 0;
        for section in sections.iter().filter(|section| is_loaded(section.sh_flags(ENDIAN))) {
            let Some((relocations, _)) = section.rela(ENDIAN, data)? else { continue };
            let targets = relocations.iter().map(|relocation| relocation.r_sym(ENDIAN, false));
            self.replaceable.extend(targets.filter_map(|index| exports.get(&index).cloned()));
        }
        Ok(())
    }

    fn read_hidden_symbols<'a>(&mut self, sections: &Sections<'a>, data: Data<'a>) -> Result<()> {
        for (name, symbol) in symbols(sections, data, elf::SHT_SYMTAB)? {
            let is_code = symbol.st_type() == elf::STT_FUNC && !symbol.is_undefined(ENDIAN);
            let is_entry =
                INTERFACES.iter().any(|interface| interface.entry_points.contains(&name));
            if is_code && is_entry && !self.exports.contains(name) {
                self.hidden.insert(name.to_owned());
            }
        }
        Ok(())
    }

    fn read_texts<'a>(&mut self, sections: &Sections<'a>, data: Data<'a>) -> Result<()> {
        let section = sections.section_by_name(ENDIAN, b".rodata").map(|(_, section)| section);
        let Some(section) = section.filter(|section| section.sh_size(ENDIAN) <= MAX_SEARCHED)
        else {
            return Ok(());
        };
        let constants = section.data(ENDIAN, data)?;
        let known = (INTERFACES.iter().flat_map(|interface| interface.texts))
            .chain(POOLS.iter().flat_map(|pool| pool.texts))
            .chain([&OPENBLAS_TEXT]);
        self.texts.extend(known.filter(|text| memmem::find(constants, text.as_bytes()).is_some()));
        Ok(())
    }

    pub fn holds_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.texts.contains(text))
    }
}

/// With their names, which are read in one piece: the cache would make a system call for each.
fn symbols<'a>(
    sections: &Sections<'a>,
    data: Data<'a>,
    table_type: u32,
) -> Result<impl Iterator<Item = (&'a str, &'a elf::Sym64<NativeEndian>)>> {
    let table: SymbolTable<Header, Data> = sections.symbols(ENDIAN, data, table_type)?;
    let names = match table.is_empty() {
        true => &[],
        false => sections.section(table.string_section())?.data(ENDIAN, data)?,
    };
    let names = StringTable::new(names, 0, names.len() as u64);
    let name = move |symbol: &elf::Sym64<_>| str::from_utf8(symbol.name(ENDIAN, names).ok()?).ok();
    Ok(table.iter().map(move |symbol| (name(symbol).unwrap_or_default(), symbol)))
}
