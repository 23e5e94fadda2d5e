#include "tune/compile/kernel_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

std::string base_of(const std::string& name) {
  const std::string base{trim(name.substr(0, name.find_first_of("<(")))};
  return base.starts_with("::") ? base.substr(2) : base;
}

std::string unqualified(const std::string& name) {
  const std::string base = base_of(name);
  const auto scope = base.rfind("::");
  return scope == std::string::npos ? base : base.substr(scope + 2);
}

// Words and single marks, without comments and string literals.
std::vector<std::string_view> tokens_of(std::string_view source) {
  const auto in_word = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
  };
  std::vector<std::string_view> tokens;
  while (!source.empty()) {
    std::size_t length = 1;
    if (source.starts_with("//")) {
      length = source.find('\n');
    } else if (source.starts_with("/*")) {
      length = std::min(source.find("*/", 2), source.size()) + 2;
    } else if (source.starts_with('"')) {
      length = std::min(source.find_first_of("\"\n", 1), source.size()) + 1;
    } else if (std::isspace(static_cast<unsigned char>(source.front())) == 0) {
      while (in_word(source.front()) && length < source.size() && in_word(source[length])) ++length;
      tokens.push_back(source.substr(0, length));
    }
    source.remove_prefix(std::min(length, source.size()));
  }
  return tokens;
}

// A rough reading, used only for the kernels that the compiler left out of the cubin.
std::vector<FoundKernel> kernels_in_text(const std::string& source) {
  std::vector<FoundKernel> found;
  const auto tokens = tokens_of(source);
  bool in_template = false;
  bool in_kernel = false;
  int depth = 0;  // Of parentheses, such as those of __launch_bounds__.
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view previous = tokens[i - 1];
    in_template = in_template || previous == "template";
    in_kernel = in_kernel || previous == "__global__";
    depth += static_cast<int>(previous == "(") - static_cast<int>(previous == ")");
    if (in_kernel && depth == 0 && tokens[i] == "(" && is_identifier(previous) &&
        !previous.starts_with("__")) {
      const std::string name{previous};
      found.push_back({name, in_template ? name + "<...>" : name, "", in_template});
      in_kernel = false;
    }
    if (contains(";{}", tokens[i])) {
      in_template = in_kernel = false;
      depth = 0;
    }
  }
  return found;
}

[[noreturn]] void refuse(const std::string& cause, const std::vector<FoundKernel>& candidates) {
  std::string message = cause;
  for (const FoundKernel& kernel : candidates) message += "\n  " + shorten(kernel.shown, 300);
  throw UsageError{message};
}

[[noreturn]] void refuse_missing(const std::vector<FoundKernel>& found, const std::string& wanted,
                                 const std::string& file) {
  if (found.empty()) throw UsageError{file + " has no __global__ function"};
  refuse(wanted.empty()
             ? fmt::format("{} has several kernels; choose one with --kernel:", file)
             : fmt::format("{} has no kernel '{}' (a host function takes --entry); it has:", file,
                           shorten(wanted)),
         found);
}

}  // namespace

std::vector<FoundKernel> find_kernels(const Cubin& cubin, const std::string& source) {
  std::vector<FoundKernel> found;
  for (const auto& [symbol, facts] : cubin.kernels) {
    const std::string name = name_without_parameters(symbol);
    // Including CUB brings a kernel of its own.
    if (name.starts_with("cub::") && contains(name, "EmptyKernel")) continue;
    found.push_back({name, name_with_parameters(symbol), symbol, contains(name, "<")});
  }
  for (FoundKernel& kernel : kernels_in_text(source)) {
    const auto same = [&](const FoundKernel& other) {
      return unqualified(other.name) == kernel.name;
    };
    if (std::ranges::none_of(found, same)) found.push_back(std::move(kernel));
  }
  return found;
}

bool defines_kernel(const std::string& source, const std::string& name) {
  return std::ranges::count(kernels_in_text(source), unqualified(name), &FoundKernel::name) > 0;
}

bool undefines_before_use(const std::string& source, const std::string& macro) {
  if (!contains(source, "undef")) return false;
  const auto tokens = tokens_of(source);
  const auto first = std::ranges::find(tokens, macro);
  if (first == tokens.begin() || first == tokens.end() || *(first - 1) != "undef") return false;
  // A header may have used it, and a condition may leave the #undef out.
  return std::none_of(tokens.begin(), first, [](std::string_view token) {
    return token == "include" || token == "if" || token == "ifdef" || token == "ifndef";
  });
}

std::optional<std::string> evident_kernel(const std::string& source) {
  const auto found = kernels_in_text(source);
  // A namespace, a macro or a header of the user's could each change the answer.
  const bool may_hide_more =
      std::ranges::any_of(std::array{"namespace", "#if", "#define", "#include \""},
                          [&](const char* word) { return contains(source, word); });
  if (found.size() != 1 || found.front().is_template || may_hide_more) return std::nullopt;
  return found.front().name;
}

std::string only_kernel(const std::vector<FoundKernel>& found, const std::string& file) {
  // Text alone may be a kernel that the preprocessor leaves out.
  auto real = found;
  std::erase_if(real, [](const FoundKernel& k) { return k.symbol.empty() && !k.is_template; });
  const auto& candidates = real.empty() ? found : real;
  if (candidates.size() != 1) refuse_missing(found, "", file);
  require_nameable(candidates, candidates.front().name, file);
  return candidates.front().name;
}

void require_nameable(const std::vector<FoundKernel>& found, const std::string& wanted,
                      const std::string& file) {
  auto same = found;
  std::erase_if(same, [&](const FoundKernel& kernel) {
    return kernel.symbol.empty() ? kernel.name != unqualified(wanted)
                                 : base_of(kernel.name) != base_of(wanted);
  });
  if (same.empty()) refuse_missing(found, wanted, file);
  if (contains(wanted, "<")) return;
  if (same.front().is_template) {
    refuse(fmt::format("{0} is a template; give its arguments, as in --kernel '{0}<float,TILE>':",
                       base_of(wanted)),
           same);
  }
  if (same.size() > 1) {
    refuse(fmt::format("{} is overloaded; give --kernel one of these in full:", base_of(wanted)),
           same);
  }
}

std::string symbol_named(const std::vector<FoundKernel>& found, const std::string& wanted,
                         const std::string& file) {
  const auto equals = [&](const std::string& name) {
    return replace_all(name, " ", "") == replace_all(wanted, " ", "");
  };
  auto same = found;
  std::erase_if(same, [&](const FoundKernel& kernel) {
    return !(wanted.empty() || equals(kernel.name) || equals(base_of(kernel.name)) ||
             equals(kernel.shown) || equals(kernel.symbol));
  });
  if (same.size() != 1)
    refuse_missing(same.empty() ? found : same, same.empty() ? wanted : "", file);
  return same.front().symbol;
}

}  // namespace launchbench::tune
