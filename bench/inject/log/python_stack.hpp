// Reads where a thread is in its Python, without the interpreter's lock: a framework has let go of
// that before it calls the driver, and taking it back could deadlock.
#pragma once

#include <unordered_map>

#include "timeline/timeline.hpp"

namespace launchbench::inject {

bool has_python();

/// The calling thread's state in the interpreter. It is 0 outside Python, and in a version of
/// Python whose layout is not known to us.
std::uintptr_t python_thread();

/// For one thread at a time.
class PythonStack {
 public:
  /// Another thread's frames come and go while they are read. So the kernel reads those, where a
  /// stale address cannot crash the program.
  enum class Of : std::uint8_t { own_thread, other_thread };

  explicit PythonStack(Of whose) : whose_{whose} {}

  /// The innermost frame, and the innermost one outside the installed packages.
  timeline::Site site_of(std::uintptr_t thread);
  /// The frames outside the installed packages that lie beyond those two.
  std::vector<timeline::Frame> callers_of_site(std::uintptr_t thread);
  /// Equal keys mean equal sites and callers, and take far less time to find. 0 stands for none.
  [[nodiscard]] std::uint64_t key_of_stack(std::uintptr_t thread) const;

 private:
  enum class Reach : std::uint8_t { site, its_callers_too };

  struct Code {
    std::uintptr_t name_address{0};
    std::uintptr_t table_address{0};
    std::string file{};
    std::string function{};
    bool is_installed{false};
    int first_line{0};
    std::string line_table{};
  };

  [[nodiscard]] bool read(void* into, std::uintptr_t address, std::size_t bytes) const;
  template <class Value>
  [[nodiscard]] Value value_at(std::uintptr_t address) const;
  [[nodiscard]] std::string bytes_at(std::uintptr_t address, std::size_t count) const;
  [[nodiscard]] std::string text_at(std::uintptr_t object) const;
  const Code* code_at(std::uintptr_t object);
  template <class Visit>
  void for_each_frame(std::uintptr_t thread, const Visit& visit) const;
  timeline::Site frames_of(std::uintptr_t thread, Reach reach);

  Of whose_;
  std::unordered_map<std::uintptr_t, Code> codes_;
};

}  // namespace launchbench::inject
