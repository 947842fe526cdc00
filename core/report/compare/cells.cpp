#include <fmt/format.h>

#include "base/exact_number.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "report/compare/parts.hpp"

namespace sumscope::report {
namespace {

std::string form_text(const tensor_form& form) {
  return printable(form.type) + ' ' + shape_text(form.shape);
}

}  // namespace

std::string tensor_label(const std::string& name) {
  return name.empty() ? "(unnamed)" : printable(name);
}

std::string share_text(const gap& apart) {
  if (apart.count == 0) return "";
  const double percent = 100 * apart.share();
  return apart.differing != apart.count && percent >= 99.5 ? ">99%" : figure(percent) + '%';
}

std::string max_ulps_text(const gap& apart) {
  return apart.max_ulps ? figure(static_cast<double>(*apart.max_ulps)) : "";
}

std::string relative_text(const gap& apart) {
  return apart.relative ? figure(*apart.relative) : "";
}

std::string remark_on(const tensor_diff& t) {
  if (!t.b) return form_text(*t.a) + ", only in the first";
  if (!t.a) return form_text(*t.b) + ", only in the second";
  if (t.status != tensor_status::differs) return form_text(*t.a) + " became " + form_text(*t.b);
  const std::string where = !t.first->key.empty() ? t.first->key + ": "
                            : t.a->shape.empty()  ? ""
                                                  : element_text(t.first->index, t.a->shape) + ' ';
  return t.first->a.empty() ? where : fmt::format("{}{} vs {}", where, t.first->a, t.first->b);
}

}  // namespace sumscope::report
