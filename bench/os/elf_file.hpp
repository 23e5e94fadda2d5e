// The sections and symbols of an ELF file that may be damaged.
#pragma once

#include <elf.h>

#include <string>
#include <string_view>
#include <vector>

namespace launchbench {

struct ElfSymbol {
  std::string name{};
  Elf64_Sym entry{};

  [[nodiscard]] bool is_kernel() const;
  [[nodiscard]] bool is_variable() const;
};

/// The image must outlive it. Damage makes it throw UsageError or std::out_of_range.
class ElfFile {
 public:
  /// Its symbols are those of the table of that type.
  explicit ElfFile(std::string_view image, Elf64_Word table_type = SHT_SYMTAB);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Elf64_Shdr>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<ElfSymbol>& symbols() const { return symbols_; }

  [[nodiscard]] std::string name_of(const Elf64_Shdr& section) const;
  [[nodiscard]] std::string_view contents(const Elf64_Shdr& section) const;
  /// A kernel's instructions and their literals.
  [[nodiscard]] std::string code_of(const std::string& symbol) const;
  /// Empty for a variable that is all zeros, which takes no room in the file.
  [[nodiscard]] std::string_view initial_value(const ElfSymbol& variable) const;
  /// Those of a section of type SHT_REL or SHT_RELA; none for any other.
  [[nodiscard]] std::vector<Elf64_Rela> relocations(const Elf64_Shdr& section) const;
  [[nodiscard]] const ElfSymbol& target_of(const Elf64_Rela& relocation) const;

 private:
  std::string_view image_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<ElfSymbol> symbols_;
};

}  // namespace launchbench
