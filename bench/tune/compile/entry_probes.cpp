#include "tune/compile/entry_probes.hpp"

#include <fmt/format.h>

#include "tune/job/expression.hpp"

namespace launchbench::tune {
namespace {

// The twin is an empty kernel with the function's parameters, so the probes for kernels serve.
// The library has a CUDA runtime of its own, whose errors only it can see.
constexpr const char* prelude = R"(
#include <cstdio>
#include <type_traits>
#include <utility>
#define @EXPORT extern "C" __attribute__((visibility("default")))
template <class... @T> __global__ void @twin(@T...) {}
template <class... @T> __host__ __device__ constexpr auto @twin_of(@list<@T...>) { return &@twin<@T...>; }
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

}  // namespace

std::string entry_prelude(const std::vector<std::string>& variables) {
  std::string source = prelude;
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
  // "name(float*, int)" picks one of several overloads.
  const std::size_t list =
      function.ends_with(')') ? opening_of_last(function, '(') : function.size();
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
  return place.line_directive() +
         fmt::format("typedef decltype(launchbench_taken_by({})) {}; ", address, types) +
         address_probe(place.tag(), fmt::format("launchbench_twin_of({}{{}})", types)) + caller;
}

}  // namespace launchbench::tune
