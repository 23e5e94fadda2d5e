#include "tune/compile/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

#include "os/errors.hpp"
#include "tune/job/raw_reading.hpp"

namespace launchbench::tune {
namespace {

// NVIDIA's additions to ELF, as cuobjdump -elf names them.
constexpr unsigned char sto_cuda_entry = 0x10;
constexpr unsigned char stt_cuda_object = 13;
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

std::string name_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = table.substr(slice(table, 0, offset).size());
  return std::string{rest.substr(0, rest.find('\0'))};
}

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

class Elf {
 public:
  explicit Elf(std::string_view image) : image_{image}, header_{read_at<Elf64_Ehdr>(image, 0)} {
    for (std::size_t i = 0; i < header_.e_shnum; ++i) {
      sections_.push_back(read_at<Elf64_Shdr>(image, header_.e_shoff + i * sizeof(Elf64_Shdr)));
    }
    const auto table = std::ranges::find(sections_, SHT_SYMTAB, &Elf64_Shdr::sh_type);
    if (table == sections_.end()) throw UsageError{"it has no symbols"};
    const std::string_view data = contents(*table);
    for (std::size_t at = 0; at < data.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(data, at);
      symbols_.emplace_back(name_at(contents(sections_.at(table->sh_link)), symbol.st_name),
                            symbol);
    }
  }

  [[nodiscard]] Cubin describe() const {
    const bool new_layout = header_.e_ident[EI_ABIVERSION] >= 8;
    Cubin cubin{.architecture =
                    static_cast<int>((header_.e_flags >> (new_layout ? 8U : 0U)) & 0xFFU)};
    for (const auto& [name, symbol] : symbols_) {
      const auto kind = ELF64_ST_TYPE(symbol.st_info);
      if (kind == STT_FUNC && (symbol.st_other & sto_cuda_entry) != 0) cubin.kernels[name];
      if (kind != STT_OBJECT && kind != stt_cuda_object) continue;
      cubin.variable_bytes[name] = symbol.st_size;
      if (name.starts_with(probe_prefix)) {
        cubin.probe_contents[name] = initial_value(symbol);
      } else if (is_in_global_memory(symbol)) {
        cubin.writable_variables.push_back(name);
      }
    }
    for (const Elf64_Shdr& section : sections_) read_section(section, cubin);
    return cubin;
  }

 private:
  [[nodiscard]] std::string_view contents(const Elf64_Shdr& section) const {
    return slice(image_, section.sh_offset, section.sh_size);
  }

  [[nodiscard]] std::string name_of(const Elf64_Shdr& section) const {
    return name_at(contents(sections_.at(header_.e_shstrndx)), section.sh_name);
  }

  [[nodiscard]] bool is_in_global_memory(const Elf64_Sym& symbol) const {
    return symbol.st_size > 0 && symbol.st_shndx < sections_.size() &&
           name_of(sections_[symbol.st_shndx]).starts_with(".nv.global");
  }

  // A variable that is all zeros takes no room in the file.
  [[nodiscard]] std::string initial_value(const Elf64_Sym& symbol) const {
    const Elf64_Shdr& section = sections_.at(symbol.st_shndx);
    if (section.sh_type != SHT_PROGBITS) return {};
    return std::string{slice(contents(section), symbol.st_value, symbol.st_size)};
  }

  void read_section(const Elf64_Shdr& section, Cubin& cubin) const {
    constexpr std::string_view info_prefix = ".nv.info.";
    constexpr std::string_view shared_prefix = ".nv.shared.";
    const std::string name = name_of(section);
    if (name == ".nv.info") {
      for_each_attribute(contents(section), [&](std::uint8_t attribute, std::string_view value) {
        if (attribute != eiattr_regcount) return;
        const auto kernel = cubin.kernels.find(symbols_.at(read_at<std::uint32_t>(value, 0)).first);
        if (kernel != cubin.kernels.end())
          kernel->second.registers = read_at<std::int32_t>(value, 4);
      });
    } else if (name.starts_with(info_prefix)) {
      const auto kernel = cubin.kernels.find(name.substr(info_prefix.size()));
      if (kernel != cubin.kernels.end()) read_kernel_info(contents(section), kernel->second);
    } else if (name.starts_with(shared_prefix)) {
      // From sm_90 on, the section starts with what the driver reserves in each block.
      const std::int64_t reserved = cubin.architecture >= 90 ? 1024 : 0;
      const auto kernel = cubin.kernels.find(name.substr(shared_prefix.size()));
      if (kernel != cubin.kernels.end())
        kernel->second.shared_bytes =
            std::max<std::int64_t>(static_cast<std::uint32_t>(section.sh_size) - reserved, 0);
    } else if (name == ".rela.nv.global.init" || name == ".rel.nv.global.init") {
      const std::size_t step = section.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
      for (std::size_t at = 0; at < section.sh_size; at += step) {
        read_relocation(read_at<Elf64_Rel>(contents(section), at), section.sh_info, cubin);
      }
    }
  }

  void read_relocation(const Elf64_Rel& relocation, std::size_t section, Cubin& cubin) const {
    for (const auto& [name, symbol] : symbols_) {
      const std::uint64_t offset = relocation.r_offset - symbol.st_value;
      if (symbol.st_shndx == section && offset < symbol.st_size && name.starts_with(probe_prefix)) {
        cubin.pointees[name][offset] = symbols_.at(ELF64_R_SYM(relocation.r_info)).first;
      }
    }
  }

  std::string_view image_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<std::pair<std::string, Elf64_Sym>> symbols_;
};

}  // namespace

Cubin read_cubin(std::string_view image) {
  if (!image.starts_with(ELFMAG) || read_at<Elf64_Ehdr>(image, 0).e_machine != EM_CUDA) {
    throw UsageError{"it is not a cubin"};
  }
  try {
    return Elf{image}.describe();
  } catch (const std::out_of_range&) {
    throw UsageError{"it is damaged"};
  }
}

}  // namespace launchbench::tune
