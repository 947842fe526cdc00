// What the writers of snippets share. In their text, $T, $A and $R stand for the types of storage,
// accumulator and result, $F for the function's name, and $END for the result made from `total`.
#pragma once

#include <map>
#include <set>

#include "snippet/snippet.hpp"

namespace sumscope {

struct snippet_draft {
  std::set<std::string> imports;  ///< whole lines
  std::string text;
  /// A name may not be the start of another.
  std::map<std::string, std::string> blanks;
  bool calls_library = false;
};

std::optional<snippet_draft> draft_cpp(const plan& p);
std::optional<snippet_draft> draft_cuda(const plan& p);
std::optional<snippet_draft> draft_python(const plan& p);
std::optional<snippet_draft> draft_cpp_statistic(const plan& p);
std::optional<snippet_draft> draft_cpp_product(const plan& p);
std::optional<snippet_draft> draft_cpp_outputs(const plan& p);
std::optional<snippet_draft> draft_cpp_sharded(const plan& p);
std::optional<snippet_draft> draft_python_sharded(const plan& p);

/// The text with its blanks filled in.
std::string filled(const snippet_draft& draft);

/// As the installed headers name it.
std::string cpp_type(dtype type);

/// Fills in $T for C++, and adds its definition to the text if it has 16 bits.
void draft_cpp_storage(snippet_draft& into, dtype storage);

/// Whether the accumulator is a `float` or a `double` that holds every term.
bool adds_natively(const plan& p);

/// Whether the result is the sum as the accumulator has it.
bool ends_with_the_sum(const plan& p);

/// Fills in $LANES and $SMALL, the most terms in a leaf, for `pairwise` or `fixed`.
void draft_leaves(snippet_draft& into, const plan& p);

/// Fills in $A, $R and $END for C++ or CUDA, and adds what $END needs to the text. `count` is the
/// expression for the number of terms.
void draft_c_ending(snippet_draft& into, const plan& p, std::string_view count,
                    std::string_view qualifier = "");

}  // namespace sumscope
