//! What a program's or library's file shows of its threading.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs::File;
use std::path::Path;

use elf::endian::AnyEndian;
use elf::{ElfStream, abi};
use memchr::memmem;

use super::catalogue::{INTERFACES, OPENBLAS_TEXT};
use super::pools::POOLS;

/// Larger sections are GPU code, of which a process may load gigabytes.
const MAX_SEARCHED: u64 = 64 << 20;

type Elf = ElfStream<AnyEndian, File>;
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
        let mut elf = Elf::open_stream(File::open(path)?)?;
        if elf.section_headers().is_empty() {
            return Err("it has no section headers".into());
        }
        let mut binary = Binary::default();
        let exports = binary.read_dynamic_symbols(&mut elf)?;
        if !exports.is_empty() {
            binary.read_relocations(&mut elf, &exports)?;
        }
        binary.read_hidden_symbols(&mut elf)?;
        binary.read_texts(&mut elf)?;
        Ok(binary)
    }

    /// Returns the exports by their index.
    fn read_dynamic_symbols(&mut self, elf: &mut Elf) -> Result<BTreeMap<u32, String>> {
        let mut exports = BTreeMap::new();
        let Some((symbols, names)) = elf.dynamic_symbol_table()? else { return Ok(exports) };
        for (index, symbol) in (0..).zip(symbols) {
            let name = names.get(symbol.st_name as usize).unwrap_or_default();
            if !INTERFACES.iter().any(|interface| interface.owns(name)) {
                continue;
            }
            if !symbol.is_undefined() {
                exports.insert(index, name.to_owned());
            } else if symbol.st_bind() != abi::STB_WEAK {
                self.imports.insert(name.to_owned());
            }
        }
        self.exports = exports.values().cloned().collect();
        Ok(exports)
    }

    fn read_relocations(&mut self, elf: &mut Elf, exports: &BTreeMap<u32, String>) -> Result<()> {
        for section in elf.section_headers().clone() {
            if section.sh_type == abi::SHT_RELA && section.sh_flags & u64::from(abi::SHF_ALLOC) != 0
            {
                let relocations = elf.section_data_as_relas(&section)?;
                self.replaceable.extend(relocations.filter_map(|r| exports.get(&r.r_sym).cloned()));
            }
        }
        Ok(())
    }

    fn read_hidden_symbols(&mut self, elf: &mut Elf) -> Result<()> {
        let Some((symbols, names)) = elf.symbol_table()? else { return Ok(()) };
        let is_code = |symbol: &elf::symbol::Symbol| symbol.st_symtype() == abi::STT_FUNC;
        for symbol in symbols.iter().filter(|symbol| is_code(symbol) && !symbol.is_undefined()) {
            let name = names.get(symbol.st_name as usize).unwrap_or_default();
            let is_entry =
                INTERFACES.iter().any(|interface| interface.entry_points.contains(&name));
            if is_entry && !self.exports.contains(name) {
                self.hidden.insert(name.to_owned());
            }
        }
        Ok(())
    }

    fn read_texts(&mut self, elf: &mut Elf) -> Result<()> {
        let section = elf.section_header_by_name(".rodata")?.copied();
        let Some(section) = section.filter(|section| section.sh_size <= MAX_SEARCHED) else {
            return Ok(());
        };
        let (constants, _) = elf.section_data(&section)?;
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
