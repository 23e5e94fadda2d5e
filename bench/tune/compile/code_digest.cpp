#include "tune/compile/code_digest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/digest.hpp"
#include "core/values.hpp"
#include "os/elf_file.hpp"
#include "tune/compile/cubin.hpp"
#include "tune/compile/source_file.hpp"

namespace launchbench::tune {
namespace {

bool is_loaded(const Elf64_Shdr& section) {
  return (section.sh_flags & SHF_ALLOC) != 0;
}

// Names with internal linkage hold a hash of the unit's folder, as in _GLOBAL__N__0b2d8c97_19_FILE.
std::string without_folder_hashes(std::string bytes) {
  constexpr std::string_view after_hash = "_19_launchbench_unit_cu";
  constexpr std::size_t digits = 8;
  for (auto at = bytes.find(after_hash, digits); at != std::string::npos;
       at = bytes.find(after_hash, at + 1))
    bytes.replace(at - digits, digits, digits, '0');
  return bytes;
}

void add_section(const ElfFile& elf, const Elf64_Shdr& section, Digest& digest) {
  digest.add(std::to_string(section.sh_size));
  if (section.sh_type != SHT_NOBITS)
    digest.add(without_folder_hashes(std::string{elf.contents(section)}));
}

// By its place if it has one, since a name with internal linkage differs in each compilation.
std::string identity_of(const ElfSymbol& symbol) {
  if (symbol.entry.st_shndx == SHN_UNDEF) return symbol.name;
  return fmt::format("{}:{}", symbol.entry.st_shndx, symbol.entry.st_value);
}

// The addresses that the loader writes into these bytes of a section.
void add_addresses(const ElfFile& elf, std::size_t section, std::uint64_t start,
                   std::uint64_t bytes, Digest& digest) {
  for (const Elf64_Shdr& table : elf.sections()) {
    if (table.sh_info != section) continue;
    for (const Elf64_Rela& relocation : elf.relocations(table)) {
      const std::uint64_t offset = relocation.r_offset - start;
      if (offset >= bytes) continue;
      digest.add(fmt::format("{} {}+{}", offset, identity_of(elf.target_of(relocation)),
                             relocation.r_addend));
    }
  }
}

// A kernel's sections end in its symbol, as .text.NAME does. Those of no kernel may serve any.
bool serves(const std::string& section, const std::set<std::string>& other_kernels) {
  const auto is_of_kind = [&](const char* kind) { return section.starts_with(kind); };
  const std::string owner = section.substr(section.rfind('.') + 1);
  return std::ranges::any_of(std::array{".text.", ".nv.constant", ".nv.shared."}, is_of_kind) &&
         !other_kernels.contains(owner);
}

void add_device_code(const ElfFile& elf, const std::set<std::string>& other_kernels,
                     Digest& digest) {
  for (std::size_t index = 0; index < elf.sections().size(); ++index) {
    const Elf64_Shdr& section = elf.sections()[index];
    if (!serves(elf.name_of(section), other_kernels)) continue;
    add_section(elf, section, digest);
    add_addresses(elf, index, 0, section.sh_size, digest);
  }
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (!symbol.is_variable() || is_a_probe(symbol.name)) continue;
    const Elf64_Sym& entry = symbol.entry;
    if (entry.st_shndx >= elf.sections().size()) continue;
    digest.add(std::to_string(entry.st_size)).add(elf.initial_value(symbol));
    add_addresses(elf, entry.st_shndx, entry.st_value, entry.st_size, digest);
  }
}

// These are no part of the instructions, but decide which launches are allowed.
void add_limits(const CubinKernel& kernel, Digest& digest) {
  digest.add(fmt::format("{} {} {} {} {}", kernel.registers, kernel.max_threads,
                         format_shape(kernel.required_block.value_or(Shape{})),
                         format_shape(kernel.required_cluster.value_or(Shape{})),
                         kernel.needs_cluster));
}

// What is left out holds the kernels once more, or differs with the folder of the compilation.
void add_host_code(const ElfFile& library, Digest& digest) {
  for (const Elf64_Shdr& section : library.sections()) {
    const std::string name = library.name_of(section);
    const bool is_left_out =
        section.sh_type == SHT_NOTE || name == ".nv_fatbin" || name == "__nv_module_id";
    if (is_loaded(section) && !is_left_out) add_section(library, section, digest);
  }
}

}  // namespace

std::string digest_of_code(const Binary& binary) {
  const bool is_entry = binary.code != binary.cubin;
  const std::string image = read_file(binary.cubin, max_code_bytes);
  Digest digest;
  std::set<std::string> other_kernels;
  for (const auto& [symbol, kernel] : read_cubin(image).kernels) {
    if (is_entry || symbol == binary.kernel.symbol) {
      add_limits(kernel, digest);
    } else {
      other_kernels.insert(symbol);
    }
  }
  add_device_code(ElfFile{image}, other_kernels, digest);
  if (is_entry) {
    const std::string library = read_file(binary.code, max_code_bytes);
    add_host_code(ElfFile{library}, digest);
  }
  return digest.text();
}

}  // namespace launchbench::tune
