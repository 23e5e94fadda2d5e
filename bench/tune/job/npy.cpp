#include "tune/job/npy.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <vector>

#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_dimensions = 64;
constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

struct Layout {
  Scalar scalar{};
  bool big_endian{false};
  bool fortran_order{false};
  std::vector<std::size_t> shape{};
  std::size_t count{1};
};

// What follows `'key':` in the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const auto colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) throw UsageError{fmt::format("its header has no {}", key)};
  return trim(header.substr(colon + 1));
}

Layout parse_header(std::string_view header) {
  static const std::map<std::string_view, Scalar> scalars{
      {"b1", Scalar::b8},
      {"i1", Scalar::i8},
      {"u1", Scalar::u8},
      {"i2", Scalar::i16},
      {"u2", Scalar::u16},
      {"i4", Scalar::i32},
      {"u4", Scalar::u32},
      {"i8", Scalar::i64},
      {"u8", Scalar::u64},
      {"f2", Scalar::f16},
      {"f4", Scalar::f32},
      {"f8", Scalar::f64},
      // NumPy has no bfloat16 of its own, and saves that of ml_dtypes as two raw bytes.
      {"V2", Scalar::bf16}};
  const std::string_view type = value_of(header, "descr");
  const bool plain = type.size() > 4 && type[0] == type[4] && contains("<>|=", type.substr(1, 1));
  const auto scalar = plain ? scalars.find(type.substr(2, 2)) : scalars.end();
  if (scalar == scalars.end()) {
    throw UsageError{fmt::format("its dtype {} is not a plain boolean, integer or real",
                                 shorten(type.substr(0, type.find(',')), 20))};
  }
  Layout layout{.scalar = scalar->second,
                .big_endian = type[1] == '>',
                .fortran_order = value_of(header, "fortran_order").starts_with("True")};
  const std::string_view shape = value_of(header, "shape");
  if (!shape.starts_with('(') || !contains(shape, ")"))
    throw UsageError{"its shape is not a tuple"};
  for (const auto& item : split(shape.substr(1, shape.find(')') - 1), ',')) {
    if (item.empty()) continue;
    const auto extent = parse_integer(item);
    if (!extent || *extent < 0 || layout.shape.size() == max_dimensions ||
        __builtin_mul_overflow(layout.count, *extent, &layout.count)) {
      throw UsageError{"its shape is invalid or too large"};
    }
    layout.shape.push_back(static_cast<std::size_t>(*extent));
  }
  return layout;
}

// Where the element at C-order `index` is stored.
std::size_t stored_index(const Layout& layout, std::size_t index) {
  if (!layout.fortran_order) return index;
  std::size_t stored = 0;
  for (std::size_t axis = layout.shape.size(); axis-- > 0;) {
    stored = stored * layout.shape[axis] + index % layout.shape[axis];
    index /= layout.shape[axis];
  }
  return stored;
}

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

std::vector<std::string> arrays_in(const Archive& archive) {
  std::vector<std::string> names(static_cast<std::size_t>(zip_get_num_entries(archive.get(), 0)));
  for (std::size_t i = 0; i < names.size(); ++i) {
    const char* stored = zip_get_name(archive.get(), i, ZIP_FL_ENC_RAW);
    std::string_view name = stored != nullptr ? stored : "";
    if (name.ends_with(".npy")) name.remove_suffix(4);
    names[i] = name;
  }
  return names;
}

// In chunks, since the size that the archive states may be false.
std::string contents_of(const Archive& archive, std::size_t index) {
  const Member member{zip_fopen_index(archive.get(), index, 0), zip_fclose};
  if (!member) throw UsageError{fmt::format("it is unreadable: {}", zip_strerror(archive.get()))};
  std::string contents;
  std::string chunk(chunk_bytes, '\0');
  while (const zip_int64_t bytes = zip_fread(member.get(), chunk.data(), chunk.size())) {
    if (bytes < 0)
      throw UsageError{fmt::format("it is damaged: {}", zip_file_strerror(member.get()))};
    contents.append(chunk, 0, static_cast<std::size_t>(bytes));
    if (contents.size() > max_npy_bytes)
      throw UsageError{fmt::format("its array is over the limit of {} bytes", max_npy_bytes)};
  }
  return contents;
}

}  // namespace

Bytes decode_npy(std::string_view file, Scalar wanted) {
  if (file.size() < 12 || !file.starts_with("\x93NUMPY")) throw UsageError{"it is not a .npy file"};
  const auto byte = [&](std::size_t at) -> std::size_t {
    return static_cast<unsigned char>(file[at]);
  };
  if (byte(6) < 1 || byte(6) > 3)
    throw UsageError{fmt::format("its version, {}, is unknown", byte(6))};
  const std::size_t start = byte(6) == 1 ? 10 : 12;
  std::size_t header_bytes = 0;
  for (std::size_t at = start; at-- > 8;) header_bytes = header_bytes * 256 + byte(at);
  if (header_bytes > max_npy_header_bytes || start + header_bytes > file.size()) {
    throw UsageError{fmt::format("its header is cut short or over {} bytes", max_npy_header_bytes)};
  }
  const Layout layout = parse_header(file.substr(start, header_bytes));
  Bytes stored{file.substr(start + header_bytes)};
  const std::size_t width = size_of(layout.scalar);
  if (stored.size() % width != 0 || stored.size() / width != layout.count) {
    throw UsageError{fmt::format("its shape needs {} values, but it holds {} bytes of {}",
                                 layout.count, stored.size(), to_string(layout.scalar))};
  }
  for (std::size_t at = 0; layout.big_endian && at < stored.size(); at += width) {
    std::reverse(stored.data() + at, stored.data() + at + width);
  }

  const bool may_be_bits = width == 2 && !is_real(layout.scalar) && size_of(wanted) == 2;
  Bytes values(layout.count * size_of(wanted), '\0');
  for (std::size_t i = 0; i < layout.count; ++i) {
    const long double value = load(layout.scalar, stored, stored_index(layout, i));
    if (!can_hold(wanted, value) && !(is_real(wanted) && std::isinf(value))) {
      throw UsageError{fmt::format("element {} is {}, which is no valid {}", i,
                                   static_cast<double>(value), to_string(wanted))};
    }
    store(wanted, values, i, value);
    if (may_be_bits && load(wanted, values, i) != value) {
      throw UsageError{fmt::format(
          "it holds 16-bit integers, which may be the bits of {} values; save them as float32",
          to_string(wanted))};
    }
  }
  return values;
}

std::string array_in_npz(const fs::path& path, const std::string& name) {
  const Archive archive{zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard};
  if (!archive) throw UsageError{"it is cut short or damaged"};
  const std::vector<std::string> names = arrays_in(archive);
  if (name.empty() && names.size() == 1) return contents_of(archive, 0);
  if (const auto named = std::ranges::find(names, name); named != names.end())
    return contents_of(archive, static_cast<std::size_t>(named - names.begin()));
  throw UsageError{fmt::format("name one of the archive's arrays, as FILE.npz:NAME; it has: {}",
                               names.empty() ? "none" : shorten(join(names), 300))};
}

}  // namespace launchbench::tune
