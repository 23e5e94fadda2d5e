#include "tune/compile/probes.hpp"

#include <fmt/format.h>

#include <vector>

#include "core/text.hpp"
#include "tune/compile/marker.hpp"
#include "tune/job/expression.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_direct_members = 48;

// Each type gets a variable of its own, whose mangled name spells it. C++11 has no such variables,
// so there it is a kernel, at the price that the user's has at least 24 registers.
constexpr const char* prelude = R"(
#if __cplusplus >= 201402L
template <class @T> __device__ char @probe;
typedef char* @probe_address;
#else
template <class @T> __global__ void @probe() {}
typedef void (*@probe_address)();
#endif
template <class... @T> struct @list {};
template <class @T> struct @flags { enum { @value = __is_enum(@T) }; };
template <class @T> struct @flags<@T*> { enum { @value = 2 }; };
template <class @T> struct @flags<const @T*> { enum { @value = 6 }; };
template <int @N> struct @described { @probe_address @types[@N + 1]; unsigned char @all_flags[@N + 1]; };
template <class... @T> __host__ __device__ @list<@T...> @parameters(void (*)(@T...));
template <class... @T>
__host__ __device__ constexpr @described<sizeof...(@T)> @describe(@list<@T...>) {
  return {{&@probe<@T>..., &@probe<void>}, {@flags<@T>::@value..., 0}};
}
template <class @T> struct @element { typedef @T @type; };
template <class @T, decltype(sizeof(0)) @N> struct @element<@T[@N]> : @element<@T> {};
)";

// The twin is an empty kernel with the function's parameters, so the probes for kernels serve.
// The library has a CUDA runtime of its own, whose errors only it can see.
constexpr const char* entry_callers = R"(
#include <cstdio>
#include <type_traits>
#include <utility>
#define @EXPORT extern "C" __attribute__((visibility("default")))
template <class @Tag, class... @T> __global__ void @twin(@T...) {}
template <class @Tag, class... @T> constexpr auto @twin_of(@list<@T...>) { return &@twin<@Tag, @T...>; }
template <class @R, class... @T> @list<typename std::decay<@T>::type...> @taken_by(@R (*)(@T...));
template <class @F> struct @overload;
template <class... @T> struct @overload<void(@T...)> { template <class @R> static auto @of(@R (*@f)(@T...)) { return @f; } };
template <class @T> struct @argument {
  static @T& @get(void* @value, cudaStream_t) { return *static_cast<@T*>(@value); }
};
template <> struct @argument<cudaStream_t> {
  static cudaStream_t& @get(void*, cudaStream_t& @stream) { return @stream; }
};
#ifdef CUBLAS_V2_H_
template <> struct @argument<cublasHandle_t> {
  static cublasHandle_t& @get(void*, cudaStream_t @stream) {
    static cublasHandle_t @handle;
    if (@handle == nullptr) { cublasCreate(&@handle); cublasSetStream(@handle, @stream); }
    return @handle;
  }
};
#endif
template <class @F, class... @T, std::size_t... @I>
const char* @call(@F @f, void** @values, cudaStream_t @stream, @list<@T...>, std::index_sequence<@I...>) {
  typedef decltype(@f(@argument<@T>::@get(@values[@I], @stream)...)) @R;
  static char @message[200];
  if constexpr (std::is_enum<@R>::value) {
    const @R @status = @f(@argument<@T>::@get(@values[@I], @stream)...);
    if (@status != @R{}) {
      if constexpr (std::is_same<@R, cudaError_t>::value) return cudaGetErrorName(@status);
      std::snprintf(@message, sizeof @message, "status %d", static_cast<int>(@status));
      return @message;
    }
  } else {
    @f(@argument<@T>::@get(@values[@I], @stream)...);
  }
  const cudaError_t @error = cudaGetLastError();
  return @error == cudaSuccess ? nullptr : cudaGetErrorName(@error);
}
template <class @F, class... @T> const char* @call(@F @f, void** @values, cudaStream_t @stream, @list<@T...> @types) {
  return @call(@f, @values, @stream, @types, std::index_sequence_for<@T...>{});
}
)";

// Walks a struct down to its scalars, laying each member out as the compiler does. A layout that
// does not come to the struct's size, as with bit-fields, gives a count of -1.
constexpr const char* members_walk = R"(
struct @table { long long @count; long long @cells[4 * 1024]; };
template <class @T> struct @kind { enum { @value = __is_enum(@T) ? 2 : 0, @bytes = __is_enum(@T) }; };
template <class @T> struct @kind<const @T> : @kind<@T> {};
template <class @T> struct @kind<volatile @T> : @kind<@T> {};
template <class @T> struct @kind<const volatile @T> : @kind<@T> {};
#define @KIND(@T, @K, @B) template <> struct @kind<@T> { enum { @value = @K, @bytes = @B }; };
@KIND(bool, 1, 1) @KIND(char, 2, 1) @KIND(signed char, 2, 1) @KIND(short, 2, 2) @KIND(int, 2, 4)
@KIND(long, 2, 8) @KIND(long long, 2, 8) @KIND(unsigned char, 3, 1) @KIND(unsigned short, 3, 2)
@KIND(unsigned, 3, 4) @KIND(unsigned long, 3, 8) @KIND(unsigned long long, 3, 8)
@KIND(float, 4, 4) @KIND(double, 4, 8) @KIND(__half, 5, 2) @KIND(__nv_bfloat16, 6, 2)
template <class @T> struct @shape { enum { @pointer = 0, @length = 0 }; typedef @T @inner; };
template <class @T> struct @shape<@T*> { enum { @pointer = @flags<@T*>::@value, @length = 0 }; typedef @T @inner; };
template <class @T> struct @shape<@T* __restrict__> : @shape<@T*> {};
template <class @T> struct @shape<@T* const> : @shape<@T*> {};
template <class @T> struct @shape<@T* const __restrict__> : @shape<@T*> {};
template <class @T, decltype(sizeof(0)) @N> struct @shape<@T[@N]> { enum { @pointer = 0, @length = @N }; typedef @T @inner; };
template <class @T> struct @known { enum { @count = 0 }; };
template <> struct @known<dim3> { enum { @count = 3 }; };
template <> struct @known<__half2> { enum { @count = 2 }; };
template <> struct @known<__nv_bfloat162> { enum { @count = 2 }; };
template <class @T> __host__ __device__ @T& @value_of();
template <class @T, int @given> __host__ __device__ constexpr void @walk(@table&, long long);
template <class... @T>
__host__ __device__ constexpr long long @walk_each(@table& @t, long long @start, @list<@T...>) {
  long long @at = 0;
  ((@at = (@at + alignof(@T) - 1) / alignof(@T) * alignof(@T), @walk<@T, 0>(@t, @start + @at), @at += sizeof(@T)), ...);
  return @at;
}
template <class @T, int @given>
__host__ __device__ constexpr void @walk(@table& @t, long long @at) {
  typedef typename @shape<@T>::@inner @I;
  if (@t.@count < 0 || @t.@count == 1024) {
    @t.@count = -1;
  } else if constexpr (@shape<@T>::@length > 0) {
    for (int @i = 0; @i < @shape<@T>::@length && @t.@count >= 0; ++@i) @walk<@I, 0>(@t, @at + @i * sizeof(@I));
  } else if constexpr (@shape<@T>::@pointer > 0 || @kind<@T>::@value > 0) {
    long long* @cell = @t.@cells + 4 * @t.@count++;
    @cell[0] = @at;
    @cell[1] = @shape<@T>::@pointer;
    @cell[2] = @kind<@I>::@value;
    @cell[3] = @shape<@T>::@pointer > 0 ? (__is_enum(@I) ? 0 : @kind<@I>::@bytes) : sizeof(@T);
  } else if constexpr (!__is_class(@T)) {
    @t.@count = -1;
  } else if constexpr (!__is_empty(@T)) {
    constexpr int @n = __is_aggregate(@T) ? decltype(@count_members<@T>(@rank<@most>{}))::@number
                       : @known<@T>::@count > 0 ? int{@known<@T>::@count} : @given;
    if constexpr (@n == 0 || @n > @most) {
      @t.@count = -1;
    } else {
      const long long @end = @walk_each(@t, @at, decltype(@bind(@value_of<@T>(), @rank<@n>{})){});
      if ((@end + alignof(@T) - 1) / alignof(@T) * alignof(@T) != sizeof(@T)) @t.@count = -1;
    }
  }
}
template <int @index, int @given> __host__ __device__ constexpr @table @members(@list<>) { return {-1}; }
template <int @index, int @given, class @T, class... @Rest>
__host__ __device__ constexpr @table @members(@list<@T, @Rest...>) {
  if constexpr (@index > 0) {
    return @members<@index - 1, @given>(@list<@Rest...>{});
  } else {
    @table @t{};
    @walk<@T, @given>(@t, 0);
    return @t;
  }
}
template <int @index, class @L> struct @nth;
template <class @T, class... @Rest> struct @nth<0, @list<@T, @Rest...>> { typedef @T @type; };
template <int @index, class @T, class... @Rest>
struct @nth<@index, @list<@T, @Rest...>> : @nth<@index - 1, @list<@Rest...>> {};
)";

// The user's macros are still in force, so each @ becomes a prefix that none of them has.
std::string prefixed(const std::string& source) {
  return replace_all(source, "@", "launchbench_");
}

// "name(float*, int)" picks one of several overloads. A name alone has no such list at its end.
std::size_t start_of_parameters(const std::string& function) {
  return function.ends_with(')') ? opening_of_last(function, '(') : function.size();
}

// Records the parameters of the kernel at this address, on the current line.
std::string parameters_probe(const std::string& tag, const std::string& address) {
  return fmt::format(
      "typedef decltype(launchbench_parameters({1})) launchbench_{0}_list; "
      "__device__ auto launchbench_{0}_types = launchbench_describe(launchbench_{0}_list()); ",
      tag, address);
}

// A struct has as many members as it takes empty initialisers, and a binding names their types.
std::string member_counters() {
  std::string source = fmt::format(
      "struct __half; struct __nv_bfloat16; struct __half2; struct __nv_bfloat162;\n"
      "constexpr int @most = {};\n"
      "template <int @N> struct @rank : @rank<@N - 1> {{ enum {{ @number = @N }}; }};\n"
      "template <> struct @rank<0> {{ enum {{ @number = 0 }}; }};\n"
      "template <class @T> __host__ __device__ @rank<0> @count_members(@rank<0>);\n",
      max_direct_members);
  std::vector<std::string> braces;
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (std::size_t count = 1; count <= max_direct_members; ++count) {
    braces.emplace_back("{}");
    names.push_back(fmt::format("@{}", count));
    types.push_back(fmt::format("decltype(@{})", count));
    source += fmt::format(
        "template <class @T, class = decltype(@T{{{1}}})> __host__ __device__ @rank<{0}> "
        "@count_members(@rank<{0}>);\n"
        "template <class @T> __host__ __device__ auto @bind(@T& @v, @rank<{0}>) "
        "{{ auto& [{2}] = @v; return @list<{3}>{{}}; }}\n",
        count, join(braces), join(names), join(types));
  }
  return source;
}

// Each name gets its offset, and a table of the scalars within it.
std::string named_members_probe(const std::string& tag, std::size_t parameter,
                                const Argument& argument) {
  std::string source = "#line 1 \"--args, by name\"\n";
  for (std::size_t i = 0; i < argument.named.size(); ++i) {
    const auto& [name, count] = argument.named[i];
    const std::string member =
        fmt::format("((@nth<{}, @{}_list>::@type*)0)->{}", parameter, tag, name);
    source += fmt::format(
        "__device__ long long @{0}_offset{1}_{2} = (long long)&{3}; "
        "constexpr @table @{0}_table{1}_{2} = @members<0, {4}>(@list<decltype({3})>{{}}); "
        "__device__ @table @{0}_members{1}_{2} = @{0}_table{1}_{2};\n",
        tag, parameter, i, member, count);
  }
  return source;
}

}  // namespace

std::string ProbePlace::line_directive() const {
  return fmt::format("#line {} \"--{}\"\n", member + 1, option);
}

std::string probe_prelude() {
  return prefixed(prelude);
}

std::string kernel_probe(const ProbePlace& place, const std::string& kernel) {
  const std::size_t list = start_of_parameters(kernel);
  const std::string plain = "&" + kernel.substr(0, list);
  const std::string address = list == kernel.size() ? plain
                                                    : fmt::format("static_cast<void (*){}>({})",
                                                                  kernel.substr(list), plain);
  // A template's argument takes no cast before C++17, and needs none.
  const std::string marker = fmt::format(
      "template <decltype({1})> __global__ void {0}() {{}} template __global__ void {0}<({2})>(); ",
      marker_name(place.tag()), address, plain);
  return place.line_directive() + marker + parameters_probe(place.tag(), address) + "\n";
}

std::string entry_prelude(const std::vector<std::string>& variables) {
  std::string source = entry_callers;
  source += fmt::format(
      "#line 1 \"--set\"\n@EXPORT void* {}(std::size_t @index) {{ void* @address = nullptr; ",
      entry_variable_symbol);
  for (std::size_t i = 0; i < variables.size(); ++i)
    source +=
        fmt::format("if (@index == {}) cudaGetSymbolAddress(&@address, {}); ", i, variables[i]);
  return prefixed(source + "return @address; }\n");
}

std::string entry_symbol(const ProbePlace& place) {
  return fmt::format("launchbench_{}_call", place.tag());
}

std::string entry_probe(const ProbePlace& place, const std::string& function) {
  const std::size_t list = start_of_parameters(function);
  const std::string name = function.substr(0, list);
  const std::string address = list == function.size()
                                  ? "&" + name
                                  : fmt::format("launchbench_overload<void{}>::launchbench_of(&{})",
                                                function.substr(list), name);
  const std::string types = fmt::format("launchbench_{}_taken", place.tag());
  // It is called by its name, so that the compiler refuses a kernel.
  const std::string caller = fmt::format(
      fmt::runtime(
          prefixed("@EXPORT const char* {}(void** @values, cudaStream_t @stream) {{ return @call("
                   "[](auto&... @a) {{ return {}(@a...); }}, @values, @stream, {}{{}}); }}\n")),
      entry_symbol(place), name, types);
  const std::string twin =
      fmt::format("launchbench_twin_of<{}>({}{{}})", marker_name(place.tag()), types);
  return place.line_directive() +
         fmt::format("typedef decltype(launchbench_taken_by({})) {}; ", address, types) +
         fmt::format("struct {}; ", marker_name(place.tag())) +
         parameters_probe(place.tag(), twin) + caller;
}

std::string variable_probe(const std::string& tag, const std::string& variable) {
  return fmt::format(
      "#line 1 \"--set\"\n"
      "__device__ auto launchbench_{}_types = "
      "&launchbench_probe<launchbench_element<decltype({})>::launchbench_type>;\n",
      tag, variable);
}

std::string members_probe(const std::vector<std::string>& tags, const BracedArguments& braced) {
  if (braced.empty()) return {};
  const std::string own_file = "#line 1 \"--args\"\n";
  std::string source = own_file + member_counters() + members_walk;
  for (const auto& tag : tags) {
    for (const auto& [index, argument] : braced) {
      if (!argument.named.empty()) {
        source += named_members_probe(tag, index, argument) + own_file;
        continue;
      }
      source += fmt::format(
          "constexpr @table @{0}_table{1} = @members<{1}, {2}>(@{0}_list{{}});\n"
          "__device__ @table @{0}_members{1} = @{0}_table{1};\n",
          tag, index, argument.items.size());
    }
  }
  return prefixed(source);
}

}  // namespace launchbench::tune
