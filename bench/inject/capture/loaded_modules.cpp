#include "inject/capture/loaded_modules.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

namespace launchbench::inject {
namespace {

constexpr unsigned char stt_cuda_object = 13;

template <class Value>
Value value_at(std::string_view bytes, std::size_t offset) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

// Throws std::out_of_range for a damaged cubin.
std::vector<std::string> symbols_in(std::string_view cubin, std::initializer_list<unsigned> types) {
  std::vector<std::string> names;
  if (!cubin.starts_with(ELFMAG)) return names;
  const auto header = value_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](std::size_t index) {
    return value_at<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    for (std::size_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = value_at<Elf64_Sym>(cubin, table.sh_offset + at);
      if (std::ranges::count(types, ELF64_ST_TYPE(symbol.st_info)) == 0) continue;
      const auto name = cubin.substr(section(table.sh_link).sh_offset + symbol.st_name);
      names.emplace_back(name.substr(0, name.find('\0')));
    }
  }
  return names;
}

}  // namespace

void LoadedModules::add(std::string_view cubin) {
  try {
    replace_file(folder_ / std::to_string(count_++), cubin);
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
}

void LoadedModules::name_latest(CUmodule handle) {
  numbers_[handle] = count_ - 1;
}

std::string LoadedModules::cubin_with(const std::string& symbol, CUmodule handle) const {
  // An older cubin with the same symbol must not stand in for one that was lost.
  if (!failure_.empty()) throw std::runtime_error{"its code could not be kept: " + failure_};
  std::vector<std::size_t> order;
  if (numbers_.contains(handle)) order.push_back(numbers_.at(handle));
  for (std::size_t number = count_; number > 0; --number) order.push_back(number - 1);
  for (const std::size_t number : order) {
    std::ostringstream contents;
    contents << std::ifstream{folder_ / std::to_string(number), std::ios::binary}.rdbuf();
    std::string cubin = std::move(contents).str();
    if (std::ranges::count(symbols_in(cubin, {STT_FUNC}), symbol) > 0) return cubin;
  }
  throw std::runtime_error{
      "its code was not seen as it was loaded; try a later launch, with --skip"};
}

std::vector<std::string> objects_in(std::string_view cubin) {
  return symbols_in(cubin, {STT_OBJECT, stt_cuda_object});
}

}  // namespace launchbench::inject
