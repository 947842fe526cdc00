#pragma once

#include <cfenv>
#include <cstdint>

namespace sumscope {

/// While this lives, the thread rounds to nearest, keeps subnormals and traps nothing. The control
/// register is written only if it differs, since writing it is slow and it seldom does.
class default_environment {
 public:
  default_environment(const default_environment&) = delete;
  default_environment& operator=(const default_environment&) = delete;

#if defined(__x86_64__) || defined(__aarch64__)
  default_environment() : found_(read()) {
    if (differs()) write(standard);
  }
  ~default_environment() {
    if (differs()) write(found_);
  }

 private:
  // The memory clobbers keep loads and stores, and so the arithmetic between them, inside.
#ifdef __x86_64__
  using word = std::uint32_t;
  static constexpr word standard = 0x1f80;
  static constexpr word status_flags = 0x3f;

  static word read() {
    word value = 0;
    asm volatile("stmxcsr %0" : "=m"(value) : : "memory");
    return value;
  }
  static void write(word value) { asm volatile("ldmxcsr %0" : : "m"(value) : "memory"); }
#else
  using word = std::uint64_t;
  static constexpr word standard = 0;
  static constexpr word status_flags = 0;

  static word read() {
    word value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value) : : "memory");
    return value;
  }
  static void write(word value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#endif

  bool differs() const { return (found_ & ~status_flags) != standard; }

  word found_;
#else
  default_environment() {
    std::fegetenv(&found_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~default_environment() { std::fesetenv(&found_); }

 private:
  std::fenv_t found_;
#endif
};

}  // namespace sumscope
