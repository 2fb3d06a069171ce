// Kernel names as people write and read them. C++ mangles `ns::scale<float>(float*)` to _ZN2ns5scaleIfEEvPT_.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

// "ns::scale<float>(float*)". A symbol that is not mangled comes back as it is, and one that is too long for the C++
// runtime to demangle (1,024 characters) as "ns::scale<...>". So two symbols may give the same text.
std::string demangled(std::string_view symbol);

// "scale": no namespaces, template arguments or parameters.
std::string unqualified_name(std::string_view symbol);

// The indices of the symbols that a user means by `name`: the symbol itself, or else every overload and instance that
// a C++ name such as "scale", "ns::scale", "scale<float>" or "scale(float*)" fits. Namespaces that are left out count
// only if no kernel has exactly the name given. Empty on a miss.
std::vector<size_t> kernels_named(std::span<const std::string_view> symbols, std::string_view name);

// The same, but a miss is an Error that lists the candidates.
std::vector<size_t> find_kernels(std::span<const std::string_view> symbols, std::string_view name);

// For a command that takes one kernel. An empty name finds the only one. Where several fit, the Error lists them and
// says "choose one of these `how`".
size_t find_kernel(std::span<const std::string_view> symbols, std::string_view name, std::string_view how);

}  // namespace warpsmith
