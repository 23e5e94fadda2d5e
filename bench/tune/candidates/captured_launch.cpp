#include "tune/candidates/captured_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/compile/source_file.hpp"
#include "tune/job/stored_capture.hpp"

namespace launchbench::tune {
namespace {

Kernel kernel_in(const fs::path& code, const capture_format::Capture& capture) {
  const Cubin cubin = read_cubin(read_file(code, max_code_bytes));
  const auto found = cubin.kernels.find(capture.symbol);
  const auto size_of_value = [](const capture_format::RawBytes& bytes) { return bytes.size(); };
  if (found == cubin.kernels.end() || found->second.registers != capture.registers ||
      !std::ranges::equal(found->second.parameter_bytes, capture.parameters, {}, {},
                          size_of_value)) {
    throw UsageError{fmt::format("{} is not the code that {} ran; capture another launch of it",
                                 code.string(), shorten(name_without_parameters(capture.symbol)))};
  }
  return kernel_from_binary(cubin, capture.symbol, "");
}

// Bytes stand for anything.
std::optional<Scalar> pointee_of(const Parameter& parameter) {
  if (!parameter.pointer || !parameter.type || size_of(parameter.type->scalar) == 1)
    return std::nullopt;
  return parameter.type->scalar;
}

// A variable with internal linkage may be mangled into a namespace of the compiler's.
std::string plain_name(const std::string& symbol) {
  const std::string name = name_without_parameters(symbol);
  const std::size_t scope = name.find("::");
  return name.starts_with("_INTERNAL_") && scope != std::string::npos ? name.substr(scope + 2)
                                                                      : name;
}

}  // namespace

std::uint64_t address_in(const capture_format::RawBytes& bytes, std::size_t offset) {
  std::uint64_t word = 0;
  if (offset + sizeof word <= bytes.size()) std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

CapturedLaunch::CapturedLaunch(const fs::path& folder)
    : folder_{fs::absolute(folder)}, stored_{read_manifest(folder)} {
  verify_contents(folder, stored_);
  kernel_ = kernel_in(folder / capture_format::code_file, stored_);
  for (const Parameter& parameter : kernel_.parameters)
    pointee_types_.push_back(pointee_of(parameter));
}

Shape CapturedLaunch::grid() const {
  Shape grid = stored_.shape.grid;
  const Shape cluster = kernel_.facts.required_cluster.value_or(Shape{1, 1, 1});
  for (std::size_t i = 0; kernel_.facts.grid_counts_clusters && i < grid.size(); ++i)
    grid[i] *= cluster[i];
  return grid;
}

AxisPoint CapturedLaunch::facts() const {
  Scope scope{{"captured.shared", std::to_string(stored_.shape.shared_bytes)}};
  add_shape(scope, "captured.grid", grid());
  add_shape(scope, "captured.block", stored_.shape.block);
  std::int64_t threads = 0;
  if (!__builtin_mul_overflow(volume_of(grid()), volume_of(stored_.shape.block), &threads))
    scope["captured.threads"] = std::to_string(threads);
  for (std::size_t i = 0; i < stored_.parameters.size(); ++i) {
    const Parameter& parameter = kernel_.parameters[i];
    const capture_format::RawBytes& bytes = stored_.parameters[i];
    if (parameter.pointer || is_in_memory(address_in(bytes))) continue;
    // With no type in the symbol, only an integer would be of use in an expression.
    auto scalar = parameter.spelling.empty() ? integer_of_size(bytes.size()) : std::nullopt;
    if (parameter.type && parameter.type->lanes == 1) scalar = parameter.type->scalar;
    if (!scalar || size_of(*scalar) != bytes.size()) continue;
    const long double value = load(*scalar, Bytes{bytes.begin(), bytes.end()}, 0);
    if (!std::isfinite(value)) continue;
    scope[fmt::format("captured.arg{}", i + 1)] =
        is_real(*scalar) ? fmt::format("{}", static_cast<double>(value))
                         : fmt::format("{:.0f}", value);
  }
  return {scope.begin(), scope.end()};
}

bool CapturedLaunch::is_in_memory(std::uint64_t address) const {
  return std::ranges::any_of(stored_.allocations, [&](const capture_format::Memory& memory) {
    return memory.holds(address) || address == memory.address + memory.bytes;
  });
}

std::string CapturedLaunch::changed_variables() const {
  std::vector<std::string> names;
  for (const capture_format::Memory& variable : stored_.variables) {
    if (variable.before != variable.after) names.push_back(plain_name(variable.symbol));
  }
  return shorten(join(names), 200);
}

// Those of the variant, less an entry's stream or handle.
std::vector<Parameter> CapturedLaunch::fitting_parameters(const Kernel& variant) const {
  const auto refuse = [&](const std::string& cause) {
    throw UsageError{fmt::format("{} does not fit the capture of {}: {}",
                                 shorten(variant.signature(), 200),
                                 shorten(kernel_.signature(), 200), cause)};
  };
  std::vector<Parameter> own = variant.parameters;
  std::erase_if(own, [](const Parameter& parameter) { return parameter.is_supplied; });
  if (own.size() != stored_.parameters.size())
    refuse(fmt::format("it takes {}, not {}", counted(own.size(), "parameter"),
                       stored_.parameters.size()));
  for (std::size_t i = 0; i < own.size(); ++i) {
    const Parameter& theirs = kernel_.parameters[i];
    const std::uint64_t word = address_in(stored_.parameters[i]);
    const std::string which = fmt::format("parameter {}", i + 1);
    const auto& type = own[i].type;
    const bool is_number = !own[i].pointer && type;
    if (own[i].bytes != theirs.bytes)
      refuse(fmt::format("{} has {} bytes, not {}", which, own[i].bytes, theirs.bytes));
    if (own[i].pointer && !theirs.pointer && word != 0 && !is_in_memory(word))
      refuse(which + " is a pointer, and its value is no captured address");
    if (is_number && theirs.pointer) refuse(which + " must be a pointer");
    if (is_number && theirs.type && is_real(type->scalar) != is_real(theirs.type->scalar))
      refuse(fmt::format("{} must be {}", which, theirs.spelling));
    const auto pointee = pointee_of(own[i]);
    const auto their_pointee = pointee_of(theirs);
    if (pointee && their_pointee && is_real(*pointee) && is_real(*their_pointee) &&
        pointee != their_pointee)
      refuse(fmt::format("{} must point to {}", which, to_string(*their_pointee)));
  }
  return own;
}

void CapturedLaunch::take_types(const Kernel& variant) {
  const std::vector<Parameter> parameters = fitting_parameters(variant);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!pointee_types_[i]) pointee_types_[i] = pointee_of(parameters[i]);
  }
}

// A caching allocator puts many buffers in one allocation, so each is cut where a parameter points.
std::vector<Buffer> CapturedLaunch::pieces() const {
  std::map<std::uint64_t, Buffer> starts;
  for (std::size_t i = stored_.parameters.size(); i-- > 0;) {
    const capture_format::RawBytes& bytes = stored_.parameters[i];
    for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(std::uint64_t)) {
      const std::string place =
          bytes.size() > sizeof(std::uint64_t) ? fmt::format(" (byte {})", offset) : "";
      Buffer& start = starts[address_in(bytes, offset)];
      if (start.scalar != Scalar::u8 && !start.label.empty() && !pointee_types_[i]) continue;
      start = {.label = fmt::format("argument {}{}", i + 1, place),
               .scalar = pointee_types_[i].value_or(Scalar::u8)};
    }
  }
  std::vector<Buffer> pieces;
  std::size_t offset = 0;
  for (const capture_format::Memory& memory : stored_.allocations) {
    const std::uint64_t end = memory.address + memory.bytes;
    for (std::uint64_t at = memory.address; at < end;) {
      const auto next = starts.upper_bound(at);
      const std::size_t bytes = (next == starts.end() ? end : std::min(end, next->first)) - at;
      Buffer piece = starts.contains(at) ? starts.at(at)
                                         : Buffer{.label = fmt::format("the memory at {:#x}", at),
                                                  .scalar = Scalar::u8};
      if (at % size_of(piece.scalar) != 0 || bytes < size_of(piece.scalar))
        piece.scalar = Scalar::u8;
      piece.count = bytes / size_of(piece.scalar);
      piece.fill = {.kind = Fill::Kind::file,
                    .file = folder_ / capture_format::before_file,
                    .offset = offset};
      piece.address = at;
      at += piece.bytes();
      offset += piece.bytes();
      pieces.push_back(std::move(piece));
    }
  }
  return pieces;
}

std::vector<std::pair<const capture_format::Memory*, std::string>>
CapturedLaunch::variables_shared_with(const Binary& binary) const {
  std::vector<std::pair<const capture_format::Memory*, std::string>> shared;
  for (const capture_format::Memory& variable : stored_.variables) {
    const auto is_it = [&](const auto& own) {
      return plain_name(own.first) == plain_name(variable.symbol);
    };
    auto own = binary.variable_bytes.find(variable.symbol);
    if (own == binary.variable_bytes.end())
      own = std::ranges::find_if(binary.variable_bytes, is_it);
    if (own == binary.variable_bytes.end()) continue;
    if (own->second != variable.bytes) {
      throw UsageError{fmt::format("the variable {} has {} bytes, and the captured one {}",
                                   shorten(plain_name(variable.symbol)), own->second,
                                   variable.bytes)};
    }
    shared.emplace_back(&variable, own->first);
  }
  return shared;
}

std::vector<Buffer> CapturedLaunch::variables_for(const Binary& binary) const {
  std::vector<Buffer> variables;
  for (const auto& [variable, symbol] : variables_shared_with(binary)) {
    std::size_t offset = bytes_in(stored_.allocations);
    for (const capture_format::Memory& earlier : std::span{stored_.variables.data(), variable})
      offset += earlier.bytes;
    variables.push_back({.label = symbol,
                         .scalar = Scalar::u8,
                         .count = variable->bytes,
                         .fill = {.kind = Fill::Kind::file,
                                  .file = folder_ / capture_format::before_file,
                                  .offset = offset}});
  }
  return variables;
}

void CapturedLaunch::bind(const Binary& binary, bool is_the_programs_own,
                          const std::optional<Replayed>& replayed, Request& request) const {
  Launch& launch = request.launch;
  std::ignore = fitting_parameters(binary.kernel);
  auto value = stored_.parameters.begin();
  for (const Parameter& parameter : binary.kernel.parameters)
    launch.parameters.push_back(parameter.is_supplied ? capture_format::RawBytes(parameter.bytes)
                                                      : *value++);
  launch.capture = folder_;
  launch.buffers = replayed ? replayed->buffers : pieces();
  // An entry's variables can be reached only through --set.
  if (!launch.is_entry) launch.variables = variables_for(binary);
  if (is_the_programs_own) {
    launch.attributes = stored_.attributes;
    launch.carveout_percent = stored_.carveout_percent;
  }
  if (!replayed || replayed->expected_files.empty()) return;
  request.reference = {.kind = Reference::Kind::files, .description = "the program's own output"};
  for (const std::string& file : replayed->expected_files)
    request.reference.files.push_back({.kind = Fill::Kind::file, .file = file});
}

}  // namespace launchbench::tune
