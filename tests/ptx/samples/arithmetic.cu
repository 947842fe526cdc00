// The oracle is the host's compiler, with NVIDIA's own host code for the 16-bit types. Where the
// device has an intrinsic, a plain formula stands beside it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>

#include "ptx/samples/samples.hpp"

namespace sumscope::ptx::samples {
namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;
using u128 = unsigned __int128;

template <class To, class From>
__host__ __device__ To bits_as(From x) {
  To result{};
  memcpy(&result, &x, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return result;
}

__host__ __device__ u64 result_of(double x) { return x != x ? ~u64{0} : bits_as<u64>(x); }
__host__ __device__ u64 result_of(float x) { return result_of(static_cast<double>(x)); }
__host__ __device__ u64 result_of(__half x) { return result_of(__half2float(x)); }
__host__ __device__ u64 result_of(__nv_bfloat16 x) { return result_of(__bfloat162float(x)); }
template <class T>
__host__ __device__ u64 result_of(T x) {
  return static_cast<u64>(x) ^ static_cast<u64>(static_cast<u128>(x) >> 64) * 3;
}

#ifdef __CUDA_ARCH__
#define CHECK_AGAINST(device, host) record(#device, result_of(device))
#define ASM3(text, a, b, c)                                      \
  [&] {                                                          \
    u32 r;                                                       \
    asm(text : "=r"(r) : "r"(u32(a)), "r"(u32(b)), "r"(u32(c))); \
    return r;                                                    \
  }()
#else
#define CHECK_AGAINST(device, host) record(#device, result_of(host))

/// `f(x)` in a rounding mode. The volatiles keep the arithmetic between the changes of mode.
template <class T, class F>
auto rounded(int mode, T x, F f) {
  const volatile T input = x;
  std::fesetround(mode);
  const volatile auto result = f(input);
  std::fesetround(FE_TONEAREST);
  return result;
}

/// As the PTX ISA defines bfe, bit by bit.
u32 field_of(u32 a, u32 position, u32 length, bool is_signed) {
  const u32 sign = is_signed && length != 0 ? a >> std::min(position + length - 1, 31U) & 1 : 0;
  u32 result = 0;
  for (u32 i = 0; i < 32; ++i) {
    result |= (i < length && position + i < 32 ? a >> (position + i) & 1 : sign) << i;
  }
  return result;
}

u32 bytes_of(u64 both, u32 selector) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i) result |= u32(both >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
#endif
#define CHECK(expression) CHECK_AGAINST(expression, expression)

// The host is not asked about signalling NaNs or zeros of both signs, where C leaves it free.
#define ORDINARY(x, y) ((x) == (x) && (y) == (y) && (x) != (y))

#pragma nv_exec_check_disable
template <class Record>
__host__ __device__ void check_all(operands in, Record record) {
  const u64 a = in.a, b = in.b, c = in.c;
  const u32 i = u32(a), j = u32(b), k = u32(c);
  const u128 wide = u128{a} << 64 | c;
  const double x = bits_as<double>(a), y = bits_as<double>(b), z = bits_as<double>(c);
  const float f = bits_as<float>(u32(a >> 32)), g = bits_as<float>(u32(b >> 32));
  const float e = bits_as<float>(u32(c >> 32));
  const __half p = __ushort_as_half(a >> 48), q = __ushort_as_half(b >> 48);
  const __nv_bfloat16 s = __ushort_as_bfloat16(a >> 48), t = __ushort_as_bfloat16(b >> 48);

  CHECK(a * b + c);
  CHECK(i * j - k);
  CHECK(i64{int(i)} * int(j));
  CHECK(short(short(i) * short(j)));
  CHECK(static_cast<signed char>(i) >> (j & 7));
  CHECK(a / (b | 1) + a % (c | 1));
  CHECK(i64(a) / ((i64(b) >> 20) * 4 + 2) + i64(a) % ((i64(c) >> 40) * 4 + 2));
  CHECK(int(i) / ((int(j) >> 9) * 4 + 2));
  CHECK(i64(a) / 7 + i % 10);
  CHECK(wide + (u128{b} << 37));
  CHECK(wide - (u128{b} << 61));
  CHECK(wide * b);
  CHECK(wide / (b | 1));
  CHECK(wide % (u128{b >> (c & 63)} << (i & 63) | 1));
  CHECK(static_cast<__int128>(wide) >> (j & 127));
  CHECK((a << (j & 63)) ^ (i64(b) >> (k & 63)) ^ (i >> (k & 31)));
  CHECK((i64(a) < i64(b)) + 2 * (i <= j) + 4 * (int(i) > int(k)) + 8 * (a >= c));
  CHECK_AGAINST(min(int(i), int(j)), std::min(int(i), int(j)));
  CHECK_AGAINST(max(a, b), std::max(a, b));
  CHECK_AGAINST(abs(int(i) | 1), std::abs(int(i) | 1));
  CHECK_AGAINST(__mul64hi(a, b), i64(static_cast<__int128>(i64(a)) * i64(b) >> 64));
  CHECK_AGAINST(__mulhi(int(i), int(j)), int(i64{int(i)} * int(j) >> 32));
  CHECK_AGAINST(__clzll(a) + 100 * __clz(j), std::countl_zero(a) + 100 * std::countl_zero(j));
  CHECK_AGAINST(__popcll(a) + 100 * __ffs(j), std::popcount(a) + 100 * __builtin_ffs(j));
  CHECK_AGAINST(__funnelshift_l(i, j, k), u32((u64{j} << 32 | i) << (k & 31) >> 32));
  CHECK_AGAINST(__funnelshift_rc(i, j, k & 63), u32((u64{j} << 32 | i) >> std::min(k & 63, 32U)));
  CHECK_AGAINST(__byte_perm(i, j, k), bytes_of(u64{j} << 32 | i, k));
  CHECK_AGAINST(ASM3("bfe.u32 %0,%1,%2,%3;", i, j & 63, k & 63),
                field_of(i, j & 63, k & 63, false));
  CHECK_AGAINST(ASM3("bfe.s32 %0,%1,%2,%3;", i, j & 63, k & 63), field_of(i, j & 63, k & 63, true));
  CHECK_AGAINST(ASM3("bfi.b32 %0,%1,%2,%3,9;", i, j, k & 31),
                (j & ~(511U << (k & 31))) | (i & 511) << (k & 31));
  CHECK_AGAINST(ASM3("lop3.b32 %0,%1,%2,%3,0x1a;", i, j, k), ((i & j) | k) ^ i);
  CHECK_AGAINST(ASM3("bfind.u32 %0,%1;", i, 0, 0), u32(std::bit_width(i)) - 1);
  CHECK_AGAINST(ASM3("shl.b32 %0,%1,%2;", i, j & 127, 0), (j & 127) < 32 ? i << (j & 127) : 0);

  CHECK(f + g);
  CHECK(f * g - e);
  CHECK(f / g);
  CHECK(x - y * z);
  CHECK(x / y);
  CHECK(fmaf(f, g, e));
  CHECK(fma(x, y, z));
  CHECK(sqrt(x));
  CHECK(copysign(-fabs(x), y));
  CHECK(ORDINARY(f, g) ? fminf(f, g) : 0);
  CHECK(ORDINARY(x, y) ? fmax(x, y) : 0);
  CHECK((f < g) + 2 * !(x >= y) + 4 * (f != e) + 8 * (x == z));
  CHECK(floor(x) + ceilf(f));
  CHECK(rint(y) + truncf(g));
  CHECK_AGAINST(fmaxf(f, nanf("")), f);
  CHECK_AGAINST(isfinite(f) + 2 * isinf(x), std::isfinite(f) + 2 * std::isinf(x));
  CHECK_AGAINST(__fadd_rd(f, g), rounded(FE_DOWNWARD, f, [&](float v) { return v + g; }));
  CHECK_AGAINST(__dmul_ru(x, y), rounded(FE_UPWARD, x, [&](double v) { return v * y; }));

  CHECK(float(x));
  CHECK(float(a));
  CHECK(double(i64(a)));
  CHECK(fabs(x) < 0x1p62 ? i64(x) : 0);
  CHECK_AGAINST(__float2int_rn(f),
                f != f ? 0 : int(std::fmin(std::fmax(rintf(f), -0x1p31), 0x1p31 - 1)));
  CHECK_AGAINST(__double2float_rz(x), rounded(FE_TOWARDZERO, x, [](double v) { return float(v); }));
  CHECK_AGAINST(__double2float_ru(x), rounded(FE_UPWARD, x, [](double v) { return float(v); }));
  CHECK_AGAINST(__ll2float_rd(a), rounded(FE_DOWNWARD, a, [](i64 v) { return float(v); }));
  CHECK(__float2half_rn(f));
  CHECK(__float2half_rz(f));
  CHECK(__float2half_rd(f));
  CHECK(__float2half_ru(f));
  CHECK(__double2half(x));
  CHECK(__float2bfloat16_rn(f));
  CHECK(__float2bfloat16_rz(f));
  CHECK(__double2bfloat16(x));
  CHECK(__int2half_rn(int(i) >> 14));
  CHECK(__high2half(__floats2half2_rn(f, g)));
  CHECK(__hadd(p, q));
  CHECK(__hmul(p, __hneg(q)));
  CHECK(__hsub(s, t));
  CHECK(__hlt(p, q) + 2 * __hgeu(s, t));
  CHECK(__high2half(__hadd2(__halves2half2(q, p), __halves2half2(p, p))));
}

}  // namespace

std::vector<std::string> expressions() {
  std::vector<std::string> texts;
  check_all({}, [&](const char* text, u64) { texts.emplace_back(text); });
  return texts;
}

void evaluate_on_host(operands x, std::uint64_t* results) {
  check_all(x, [&](const char*, u64 result) { *results++ = result; });
}

__global__ void evaluate(const operands* x, std::uint64_t* results, std::size_t stride) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  results += thread * stride;
  check_all(x[thread], [&](const char*, u64 result) { *results++ = result; });
}

}  // namespace sumscope::ptx::samples
