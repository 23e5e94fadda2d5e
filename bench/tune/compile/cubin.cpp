#include "tune/compile/cubin.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "os/elf_file.hpp"
#include "os/errors.hpp"
#include "os/raw_reading.hpp"

namespace launchbench::tune {
namespace {

// NVIDIA's additions to ELF, as cuobjdump -elf names them.
constexpr std::uint8_t eifmt_sval = 4;
constexpr std::uint8_t eiattr_max_threads = 0x05;
constexpr std::uint8_t eiattr_reqntid = 0x10;
constexpr std::uint8_t eiattr_cta_per_cluster = 0x3D;
constexpr std::uint8_t eiattr_explicit_cluster = 0x3E;
constexpr std::uint8_t eiattr_num_barriers = 0x4C;
constexpr std::uint8_t eiattr_blocks_are_clusters = 0x5B;
constexpr std::uint8_t eiattr_kparam_info = 0x17;
constexpr std::uint8_t eiattr_kparam_info_v2 = 0x45;
constexpr std::uint8_t eiattr_regcount = 0x2F;

template <class Visit>
void for_each_attribute(std::string_view data, const Visit& visit) {
  struct Header {
    std::uint8_t format;
    std::uint8_t attribute;
    std::uint16_t size;
  };
  for (std::size_t at = 0; at < data.size();) {
    const auto header = read_at<Header>(data, at);
    const std::size_t size = header.format == eifmt_sval ? header.size : 0;
    // A small value stands where the size would.
    visit(header.attribute, header.format == eifmt_sval ? slice(data, at + sizeof header, size)
                                                        : slice(data, at + 2, 2));
    at += sizeof header + size;
  }
}

Shape shape_in(std::string_view value) {
  const auto extents = read_at<std::array<std::uint32_t, 3>>(value, 0);
  if (std::ranges::any_of(extents,
                          [](std::uint32_t extent) { return extent == 0 || extent > 1U << 16U; }))
    throw UsageError{"it is damaged"};
  return {extents[0], extents[1], extents[2]};
}

void read_kernel_info(std::string_view data, CubinKernel& kernel) {
  for_each_attribute(data, [&](std::uint8_t attribute, std::string_view value) {
    if (attribute == eiattr_max_threads) {
      const auto extents = read_at<std::array<std::uint32_t, 3>>(value, 0);
      kernel.max_threads = static_cast<std::int32_t>(extents[0] * extents[1] * extents[2]);
    } else if (attribute == eiattr_reqntid) {
      kernel.required_block = shape_in(value);
    } else if (attribute == eiattr_cta_per_cluster) {
      kernel.required_cluster = shape_in(value);
    } else if (attribute == eiattr_explicit_cluster) {
      kernel.needs_cluster = true;
    } else if (attribute == eiattr_blocks_are_clusters) {
      kernel.grid_counts_clusters = true;
    } else if (attribute == eiattr_num_barriers) {
      kernel.barriers = read_at<std::uint8_t>(value, 0);
    } else if (attribute == eiattr_kparam_info || attribute == eiattr_kparam_info_v2) {
      const std::size_t ordinal = read_at<std::uint16_t>(value, 4);
      const auto packed = read_at<std::uint32_t>(value, 8);
      kernel.parameter_bytes.resize(std::max(kernel.parameter_bytes.size(), ordinal + 1));
      kernel.parameter_bytes[ordinal] =
          attribute == eiattr_kparam_info ? packed >> 18U : packed & 0xFFFFU;
    }
  });
}

bool is_in_global_memory(const ElfFile& elf, const Elf64_Sym& symbol) {
  return symbol.st_size > 0 && symbol.st_shndx < elf.sections().size() &&
         elf.name_of(elf.sections()[symbol.st_shndx]).starts_with(".nv.global");
}

void read_relocation(const ElfFile& elf, const Elf64_Rela& relocation, std::size_t section,
                     Cubin& cubin) {
  for (const auto& [name, symbol] : elf.symbols()) {
    const std::uint64_t offset = relocation.r_offset - symbol.st_value;
    if (symbol.st_shndx == section && offset < symbol.st_size && name.starts_with(probe_prefix))
      cubin.pointees[name][offset] = elf.target_of(relocation).name;
  }
}

void read_section(const ElfFile& elf, const Elf64_Shdr& section, Cubin& cubin) {
  constexpr std::string_view info_prefix = ".nv.info.";
  constexpr std::string_view shared_prefix = ".nv.shared.";
  const std::string name = elf.name_of(section);
  if (name == ".nv.info") {
    for_each_attribute(elf.contents(section), [&](std::uint8_t attribute, std::string_view value) {
      if (attribute != eiattr_regcount) return;
      const auto kernel =
          cubin.kernels.find(elf.symbols().at(read_at<std::uint32_t>(value, 0)).name);
      if (kernel != cubin.kernels.end()) kernel->second.registers = read_at<std::int32_t>(value, 4);
    });
  } else if (name.starts_with(info_prefix)) {
    const auto kernel = cubin.kernels.find(name.substr(info_prefix.size()));
    if (kernel != cubin.kernels.end()) read_kernel_info(elf.contents(section), kernel->second);
  } else if (name.starts_with(shared_prefix)) {
    // From sm_90 on, the section starts with what the driver reserves in each block.
    const std::int64_t reserved = cubin.architecture >= 90 ? 1024 : 0;
    const auto kernel = cubin.kernels.find(name.substr(shared_prefix.size()));
    if (kernel != cubin.kernels.end())
      kernel->second.shared_bytes =
          std::max<std::int64_t>(static_cast<std::uint32_t>(section.sh_size) - reserved, 0);
  } else if (name == ".rela.nv.global.init" || name == ".rel.nv.global.init") {
    for (const Elf64_Rela& relocation : elf.relocations(section))
      read_relocation(elf, relocation, section.sh_info, cubin);
  }
}

// CUDA's C++ libraries put a dozen empty objects, such as cuda::std::ignore, into a file that
// includes them. They hold nothing to restore or to copy.
bool is_a_librarys_empty_object(const ElfSymbol& symbol) {
  const auto is_in = [&](const char* space) { return contains(symbol.name, space); };
  return symbol.entry.st_size == 1 && (is_in("4cuda3std") || is_in("6thrust") || is_in("3cub"));
}

// Such as a string literal, or the table behind sinf. It lies among the writable variables, but
// never changes, and another file may give its name to other contents.
bool is_a_compilers_constant(const ElfSymbol& symbol) {
  const auto is_named = [&](const char* start) { return symbol.name.starts_with(start); };
  return !is_identifier(symbol.name.substr(0, 1)) || is_named("__unnamed_") ||
         is_named("__cudart_");
}

Cubin describe(const ElfFile& elf) {
  if (elf.symbols().empty()) throw UsageError{"it has no symbols"};
  const bool new_layout = elf.header().e_ident[EI_ABIVERSION] >= 8;
  Cubin cubin{.architecture =
                  static_cast<int>((elf.header().e_flags >> (new_layout ? 8U : 0U)) & 0xFFU)};
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (symbol.is_kernel()) cubin.kernels[symbol.name];
    if (!symbol.is_variable() || is_a_librarys_empty_object(symbol) ||
        is_a_compilers_constant(symbol))
      continue;
    if (is_a_probe(symbol.name)) {
      cubin.probe_contents[symbol.name] = elf.initial_value(symbol);
      continue;
    }
    cubin.variable_bytes[symbol.name] = symbol.entry.st_size;
    if (is_in_global_memory(elf, symbol.entry)) cubin.writable_variables.push_back(symbol.name);
  }
  for (const Elf64_Shdr& section : elf.sections()) read_section(elf, section, cubin);
  return cubin;
}

}  // namespace

// That of a type is a template's, and so is mangled.
bool is_a_probe(std::string_view variable) {
  return variable.starts_with(probe_prefix) || contains(variable, "17launchbench_probeI");
}

Cubin read_cubin(std::string_view image) {
  if (!image.starts_with(ELFMAG) || read_at<Elf64_Ehdr>(image, 0).e_machine != EM_CUDA) {
    throw UsageError{"it is not a cubin"};
  }
  try {
    return describe(ElfFile{image});
  } catch (const std::out_of_range&) {
    throw UsageError{"it is damaged"};
  }
}

}  // namespace launchbench::tune
