#include "os/elf_file.hpp"

#include <algorithm>

#include "os/raw_reading.hpp"

namespace launchbench {
namespace {

// NVIDIA's additions to ELF, as cuobjdump -elf names them.
constexpr unsigned char sto_cuda_entry = 0x10;
constexpr unsigned char stt_cuda_object = 13;

std::string name_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = table.substr(slice(table, 0, offset).size());
  return std::string{rest.substr(0, rest.find('\0'))};
}

}  // namespace

bool ElfSymbol::is_kernel() const {
  return ELF64_ST_TYPE(entry.st_info) == STT_FUNC && (entry.st_other & sto_cuda_entry) != 0;
}

bool ElfSymbol::is_variable() const {
  const auto kind = ELF64_ST_TYPE(entry.st_info);
  return kind == STT_OBJECT || kind == stt_cuda_object;
}

ElfFile::ElfFile(std::string_view image, Elf64_Word table_type)
    : image_{image}, header_{read_at<Elf64_Ehdr>(image, 0)} {
  for (std::size_t i = 0; i < header_.e_shnum; ++i)
    sections_.push_back(read_at<Elf64_Shdr>(image, header_.e_shoff + i * sizeof(Elf64_Shdr)));
  const auto table = std::ranges::find(sections_, table_type, &Elf64_Shdr::sh_type);
  if (table == sections_.end()) return;
  const std::string_view entries = contents(*table);
  const std::string_view names = contents(sections_.at(table->sh_link));
  for (std::size_t at = 0; at < entries.size(); at += sizeof(Elf64_Sym)) {
    const auto entry = read_at<Elf64_Sym>(entries, at);
    symbols_.push_back({name_at(names, entry.st_name), entry});
  }
}

std::string ElfFile::name_of(const Elf64_Shdr& section) const {
  return name_at(contents(sections_.at(header_.e_shstrndx)), section.sh_name);
}

std::string_view ElfFile::contents(const Elf64_Shdr& section) const {
  return slice(image_, section.sh_offset, section.sh_size);
}

std::string ElfFile::code_of(const std::string& symbol) const {
  std::string code;
  for (const Elf64_Shdr& section : sections_) {
    const std::string name = name_of(section);
    if (name == ".text." + symbol || name == ".nv.constant2." + symbol) code += contents(section);
  }
  return code;
}

std::string_view ElfFile::initial_value(const ElfSymbol& variable) const {
  const Elf64_Shdr& section = sections_.at(variable.entry.st_shndx);
  if (section.sh_type != SHT_PROGBITS) return {};
  return slice(contents(section), variable.entry.st_value, variable.entry.st_size);
}

std::vector<Elf64_Rela> ElfFile::relocations(const Elf64_Shdr& section) const {
  std::vector<Elf64_Rela> found;
  if (section.sh_type == SHT_RELA) {
    for (std::size_t at = 0; at < section.sh_size; at += sizeof(Elf64_Rela))
      found.push_back(read_at<Elf64_Rela>(contents(section), at));
  } else if (section.sh_type == SHT_REL) {
    for (std::size_t at = 0; at < section.sh_size; at += sizeof(Elf64_Rel)) {
      const auto relocation = read_at<Elf64_Rel>(contents(section), at);
      found.push_back({relocation.r_offset, relocation.r_info, 0});
    }
  }
  return found;
}

const ElfSymbol& ElfFile::target_of(const Elf64_Rela& relocation) const {
  return symbols_.at(ELF64_R_SYM(relocation.r_info));
}

}  // namespace launchbench
