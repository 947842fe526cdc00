// write_snippets cpp|cuda FILE puts the code of every plan in one file, each in its own namespace.
#include <fmt/format.h>

#include <fstream>
#include <set>

#include "base/text.hpp"
#include "snippet_plans.hpp"

int main(int argc, char** argv) {
  using namespace sumscope;
  if (argc != 3) return 2;
  const auto written_in = std::string_view(argv[1]) == "cuda" ? language::cuda : language::cpp;
  std::set<std::string> includes;
  std::string code;
  std::string table;
  int number = 0;
  for (const plan& p : test::snippet_plans(written_in)) {
    const std::string text = write_snippet(p, written_in)->code;
    code += fmt::format("\nnamespace pasted_{} {{  // {}\n", ++number, p.how.text());
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with("#include")) {
        includes.emplace(line);
      } else {
        code.append(line) += '\n';
      }
    }
    code += "}\n";
    table += fmt::format(
        "    [](const void* x, std::uint64_t n, void* result) {{\n"
        "      return call(pasted_{}::reduce_{}, x, n, result);\n    }},\n",
        number, p.op.name());
  }
  std::ofstream file(argv[2]);
  for (const std::string& line : includes) file << line << '\n';
  file << code << "\n#include \"advise/pasted.hpp\"\n\n"
       << "std::vector<sumscope::test::pasted_function> sumscope::test::pasted_" << argv[1]
       << "() {\n  return {\n"
       << table << "  };\n}\n";
  if (written_in == language::cpp) {
    // Their headers have been included above. The products need only compile.
    for (const char* name : {"exact", "fused"}) {
      const plan product = make_plan(strategy::parse(name), dtype::bf16,
                                     {{}, {}, *operation::parse("matmul"), {}, {}});
      file << "namespace product_" << name << " {\n"
           << write_snippet(product, written_in)->code << "}\n";
    }
    const plan exact = make_plan(strategy::parse("exact"), dtype::f32);
    file << "namespace sharded {\n"
         << write_sharded_snippet(exact, written_in)->code
         << "}\nfloat sumscope::test::pasted_sharded(std::span<const float> shard,\n"
            "    const std::function<std::vector<bytes>(bytes)>& all_gather) {\n"
            "  return sharded::reduce_sum(shard, all_gather);\n}\n";
  }
  return file.flush() ? 0 : 1;
}
