#include "inject/log/python_stack.hpp"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "timeline/call_context.hpp"

namespace launchbench::inject {
namespace {

constexpr int deepest_stack = 200;
constexpr std::size_t longest_text = 4096;
constexpr std::size_t longest_line_table = 1U << 20U;
constexpr std::size_t most_codes_kept = 20'000;
// Below this, an address is a null pointer and an offset.
constexpr std::uintptr_t lowest_address = 4096;

// Offsets into CPython's structures on 64-bit Linux. Each is fixed for a minor version.
struct Layout {
  std::string_view version;
  std::size_t frame_of_thread;
  std::optional<std::size_t> frame_of_c_frame;  // Where the first leads to a _PyCFrame.
  std::size_t previous_frame;
  std::size_t code_of_frame;
  std::size_t instruction_of_frame;
  std::size_t first_instruction;  // 0 where a frame counts instructions, and does not point at one.
  std::size_t first_line;
  std::size_t file_name;  // The function's name follows it.
  std::size_t line_table;
  std::size_t ascii_text;
  std::size_t other_text;
};
constexpr std::array<Layout, 5> layouts{{
    {"3.10.", 24, std::nullopt, 24, 32, 96, 0, 40, 104, 120, 48, 72},
    {"3.11.", 56, 8, 48, 32, 56, 184, 72, 112, 136, 48, 72},
    {"3.12.", 56, 0, 8, 0, 56, 192, 68, 112, 136, 40, 56},
    {"3.13.", 72, std::nullopt, 8, 0, 56, 200, 68, 112, 136, 40, 56},
    {"3.14.", 72, std::nullopt, 8, 0, 56, 208, 68, 112, 136, 40, 56},
}};
// The same in all of them.
constexpr std::size_t type_of_object = 8;
constexpr std::size_t length_of_object = 16;
constexpr std::size_t state_of_text = 32;
constexpr std::size_t content_of_bytes = 32;
constexpr std::size_t code_header_bytes = 144;

struct Interpreter {
  const Layout* layout{nullptr};
  std::uintptr_t code_type{0};
  int (*is_initialized)(){nullptr};
  void* (*this_thread)(){nullptr};
};

template <class Pointer>
Pointer exported(const char* name) {
  return reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
}

const Interpreter& interpreter() {
  static const Interpreter found = []() -> Interpreter {
    const auto version_of = exported<const char* (*)()>("Py_GetVersion");
    // Only the builds without a global lock have this, and their objects are laid out otherwise.
    if (version_of == nullptr || exported<void*>("_Py_DecRefShared") != nullptr) return {};
    const std::string_view version = version_of();
    const auto* const layout = std::ranges::find_if(
        layouts, [&](const Layout& each) { return version.starts_with(each.version); });
    if (layout == layouts.end()) return {};
    return {layout, exported<std::uintptr_t>("PyCode_Type"),
            exported<int (*)()>("Py_IsInitialized"),
            exported<void* (*)()>("PyGILState_GetThisThreadState")};
  }();
  return found;
}

template <class Value, std::size_t Size>
Value field_of(const std::array<char, Size>& object, std::size_t offset) {
  Value value{};
  std::memcpy(&value, object.data() + offset, sizeof value);
  return value;
}

void append_as_utf8(std::string& text, std::uint32_t point) {
  const unsigned followers = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  const unsigned lead = followers == 0 ? 0 : 0xFF80U >> followers;
  text += static_cast<char>(lead | point >> (6 * followers));
  for (unsigned left = followers; left > 0; --left)
    text += static_cast<char>(0x80U | (point >> (6 * (left - 1)) & 0x3FU));
}

// Python 3.10 has pairs of bytes: a length of code, and the change of line for it.
int line_in_pairs(std::string_view table, int line, std::int64_t instruction) {
  constexpr int no_line = -128;
  std::int64_t bytes_left = 2 * instruction;
  for (; table.size() >= 2 && bytes_left >= 0; table.remove_prefix(2)) {
    bytes_left -= static_cast<unsigned char>(table[0]);
    const auto change = static_cast<std::int8_t>(table[1]);
    if (change != no_line) line += change;
  }
  return line;
}

// Later ones have entries whose first byte alone has its top bit set. That byte holds a form and a
// count of instructions. Forms 10 to 12 add 0 to 2 lines, and 13 and 14 add a number that follows.
int line_in_entries(std::string_view table, int line, std::int64_t instruction) {
  const auto byte_at = [&](std::size_t at) -> unsigned {
    return at < table.size() ? static_cast<unsigned char>(table[at]) : 0;
  };
  for (std::size_t at = 0; at < table.size() && instruction >= 0; ++at) {
    if (byte_at(at) < 0x80) continue;
    instruction -= (byte_at(at) & 7U) + 1;
    const unsigned form = byte_at(at) >> 3U & 15U;
    if (form >= 10 && form <= 12) line += static_cast<int>(form) - 10;
    if (form != 13 && form != 14) continue;
    unsigned number = 0;
    for (unsigned shift = 0; shift < 30; shift += 6) {
      number |= (byte_at(++at) & 0x3FU) << shift;
      if ((byte_at(at) & 0x40U) == 0) break;
    }
    line += (number % 2 == 0 ? 1 : -1) * static_cast<int>(number / 2);
  }
  return line;
}

}  // namespace

bool has_python() {
  static const bool has_it = exported<void*>("Py_GetVersion") != nullptr;
  return has_it;
}

std::uintptr_t python_thread() {
  const Interpreter& python = interpreter();
  if (python.layout == nullptr || python.is_initialized() == 0) return 0;
  return std::bit_cast<std::uintptr_t>(python.this_thread());
}

bool PythonStack::read(void* into, std::uintptr_t address, std::size_t bytes) const {
  if (address < lowest_address) return false;
  if (whose_ == Of::own_thread) {
    std::memcpy(into, std::bit_cast<const void*>(address), bytes);
    return true;
  }
  static const pid_t process = getpid();
  const iovec local{into, bytes};
  const iovec remote{std::bit_cast<void*>(address), bytes};
  return process_vm_readv(process, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes);
}

template <class Value>
Value PythonStack::value_at(std::uintptr_t address) const {
  Value value{};
  return read(&value, address, sizeof value) ? value : Value{};
}

std::string PythonStack::bytes_at(std::uintptr_t address, std::size_t count) const {
  std::string bytes(count, '\0');
  return read(bytes.data(), address, count) ? bytes : "";
}

std::string PythonStack::text_at(std::uintptr_t object) const {
  const auto length = std::min(value_at<std::size_t>(object + length_of_object), longest_text);
  const unsigned state = value_at<std::uint8_t>(object + state_of_text);
  const std::size_t point_bytes = state >> 2U & 7U;
  const bool is_compact = (state & 0x20U) != 0;
  const bool is_ascii = (state & 0x40U) != 0;
  if (!is_compact || point_bytes == 0 || point_bytes > 4) return "";
  if (is_ascii) return bytes_at(object + interpreter().layout->ascii_text, length);
  const std::string points =
      bytes_at(object + interpreter().layout->other_text, length * point_bytes);
  std::string text;
  for (std::size_t at = 0; at < points.size(); at += point_bytes) {
    std::uint32_t point = 0;
    std::memcpy(&point, &points[at], point_bytes);
    append_as_utf8(text, point);
  }
  return text;
}

const PythonStack::Code* PythonStack::code_at(std::uintptr_t object) {
  const Layout& layout = *interpreter().layout;
  std::array<char, code_header_bytes> header{};
  if (!read(header.data(), object, header.size())) return nullptr;
  const auto name = field_of<std::uintptr_t>(header, layout.file_name + sizeof(void*));
  const auto table = field_of<std::uintptr_t>(header, layout.line_table);
  if (codes_.size() == most_codes_kept) codes_.clear();
  Code& code = codes_[object];
  // Other code may have taken the address since.
  if (code.name_address == name && code.table_address == table) return &code;
  const auto table_bytes = value_at<std::size_t>(table + length_of_object);
  code = {
      .name_address = name,
      .table_address = table,
      .file = text_at(field_of<std::uintptr_t>(header, layout.file_name)),
      .function = text_at(name),
      .first_line = field_of<int>(header, layout.first_line),
      .line_table = bytes_at(table + content_of_bytes, std::min(table_bytes, longest_line_table))};
  const bool is_inductors = code.file == "<string>" && code.function == "launcher";
  code.is_installed = timeline::is_installed(code.file) || is_inductors;
  return &code;
}

// It goes outwards for as long as `visit(code object, instruction)` returns true.
template <class Visit>
void PythonStack::for_each_frame(std::uintptr_t thread, const Visit& visit) const {
  if (thread == 0) return;
  const Interpreter& python = interpreter();
  const Layout& layout = *python.layout;
  const auto instruction_of = [&](std::uintptr_t frame, std::uintptr_t object) -> std::int64_t {
    const std::uintptr_t place = frame + layout.instruction_of_frame;
    if (layout.first_instruction == 0) return value_at<int>(place);
    const std::uintptr_t bytes =
        value_at<std::uintptr_t>(place) - object - layout.first_instruction;
    return static_cast<std::int64_t>(bytes) / 2;
  };
  auto frame = value_at<std::uintptr_t>(thread + layout.frame_of_thread);
  if (layout.frame_of_c_frame) frame = value_at<std::uintptr_t>(frame + *layout.frame_of_c_frame);
  for (int depth = 0; frame != 0 && depth < deepest_stack; ++depth) {
    // From 3.14, the lowest bits of this pointer are a tag.
    const auto object = value_at<std::uintptr_t>(frame + layout.code_of_frame) / 8 * 8;
    // The interpreter's own frames hold something smaller in place of code.
    const bool is_code = value_at<std::uintptr_t>(object + type_of_object) == python.code_type;
    if (is_code && !visit(object, instruction_of(frame, object))) return;
    frame = value_at<std::uintptr_t>(frame + layout.previous_frame);
  }
}

timeline::Site PythonStack::frames_of(std::uintptr_t thread, Reach reach) {
  const auto line_in =
      thread != 0 && interpreter().layout->first_instruction == 0 ? line_in_pairs : line_in_entries;
  timeline::Site frames;
  for_each_frame(thread, [&](std::uintptr_t object, std::int64_t instruction) {
    const Code* const code = code_at(object);
    if (code == nullptr || code->file.starts_with("<shim")) return true;
    if (code->is_installed && !frames.empty()) return true;
    const int line = line_in(code->line_table, code->first_line, instruction);
    frames.push_back({code->file, std::max(0, line), code->function});
    return code->is_installed || reach == Reach::its_callers_too;
  });
  return frames;
}

timeline::Site PythonStack::site_of(std::uintptr_t thread) {
  return frames_of(thread, Reach::site);
}

std::vector<timeline::Frame> PythonStack::callers_of_site(std::uintptr_t thread) {
  timeline::Site frames = frames_of(thread, Reach::its_callers_too);
  const auto own = std::ranges::find_if_not(frames, timeline::is_installed, &timeline::Frame::file);
  frames.erase(frames.begin(), own == frames.end() ? own : own + 1);
  return frames;
}

// Each launch of a close look asks for this, and a model's stack has dozens of frames. So nothing
// is looked up: the key is made of the addresses by which `code_at` knows its code again.
[[gnu::flatten]] std::uint64_t PythonStack::key_of_stack(std::uintptr_t thread) const {
  const Layout* const layout = interpreter().layout;
  std::uint64_t key = 0;
  for_each_frame(thread, [&](std::uintptr_t object, std::int64_t instruction) {
    const auto name = value_at<std::uintptr_t>(object + layout->file_name + sizeof(void*));
    const auto table = value_at<std::uintptr_t>(object + layout->line_table);
    for (const std::uint64_t word : {object, name, table, static_cast<std::uint64_t>(instruction)})
      key = timeline::mixed(key, word);
    return true;
  });
  return key;
}

}  // namespace launchbench::inject
