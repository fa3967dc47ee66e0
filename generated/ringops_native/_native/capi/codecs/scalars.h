/* Numbers, characters and enums. */
#pragma once
#include <math.h>

#include "base.h"

static inline int size_of(const bindgen_form* number) {
  return number->size ? number->size : number->codec->size;
}

/* DLPack's code for an array of these. */
static inline int code_of(const bindgen_form* number) {
  return number->low < 0 ? BINDGEN_INT : number->codec->code;
}

static inline int has_slot(PyObject* value, int slot) {
  return PyType_GetSlot(Py_TYPE(value), slot) != NULL;
}

/* Whether an int is in the form's range. It sets no exception. */
BINDGEN_INLINE int fit_integer(const bindgen_form* form, PyObject* value, int64_t* word) {
  int overflow;
  long long number = *word = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (BINDGEN_RARELY(overflow)) {
    if (overflow < 0 || form->high != UINT64_MAX) return 0;
    *word = PyLong_AsUnsignedLongLong(value);
    return !PyErr_Occurred() || (drop_error(), 0);
  }
  return number >= form->low && (number < 0 || (unsigned long long)number <= form->high);
}

/* What ranking can tell of a NumPy array or scalar. */
enum { NOT_NUMPY, NUMPY_ARRAY, NUMPY_OWN_DTYPE, NUMPY_INTEGER, NUMPY_OTHER_NUMBER, UNKNOWN_KIND };

BINDGEN_APART int numpy_kind(const bindgen_form* form, PyObject* value) {
  if (PyLong_Check(value) || !(has_slot(value, Py_nb_float) || has_slot(value, Py_nb_index)))
    return NOT_NUMPY;
  bindgen_array array;
  if (PyType_GetFlags(Py_TYPE(value)) & Py_TPFLAGS_HEAPTYPE || !PyObject_CheckBuffer(value) ||
      !open_array(value, &array))
    return drop_error(), UNKNOWN_KIND;
  const bindgen_tensor tensor = array.tensor;
  close_array(&array);
  if (tensor.ndim) return NUMPY_ARRAY;
  if (tensor.code == code_of(form) && tensor.bits == 8 * size_of(form)) return NUMPY_OWN_DTYPE;
  return tensor.code <= BINDGEN_UINT ? NUMPY_INTEGER : NUMPY_OTHER_NUMBER;
}

/* For an int of some subclass. */
static int is_enum_member(PyObject* value) {
  static PyObject* base;
  if (PyLong_CheckExact(value) || PyBool_Check(value)) return 0;
  if (!base) {
    PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "enum");
    if (!module || !(base = PyObject_GetAttrString(module, "Enum"))) return drop_error(), 0;
  }
  return PyObject_TypeCheck(value, (PyTypeObject*)base);
}

/* `interned` remembers the name. */
static int has_attribute(PyObject* value, const char* name, PyObject** interned) {
  if (!*interned && !(*interned = PyUnicode_InternFromString(name))) return drop_error(), 0;
  return PyObject_HasAttr(value, *interned);
}

/* What it costs to pass an int as a number, beyond the usual. */
static inline int cast_cost(PyObject* value) {
  static PyObject* name;
  int is_plain = PyLong_CheckExact(value) || PyBool_Check(value);
  return !is_plain && has_attribute(value, "_bg_is_scoped", &name) ? BINDGEN_CAST : BINDGEN_EXACT;
}

/* NumPy's complex numbers have a `__float__`, which drops the imaginary part. */
static inline int may_be_complex(PyObject* value) {
  static PyObject* name;
  return !PyFloat_Check(value) && !PyLong_Check(value) &&
         has_attribute(value, "__complex__", &name);
}

/* As PyFloat_AsDouble. It gives 0, perhaps with an exception, for what Python must examine. */
static inline int as_real(PyObject* value, double* real) {
  if (BINDGEN_RARELY(may_be_complex(value))) return 0;
  return (*real = PyFloat_AsDouble(value)) != -1.0 || !PyErr_Occurred();
}

static int rank_range(const bindgen_form* form, PyObject* value, bindgen_ranking* ranking,
                      int cost) {
  int64_t word;
  return fit_integer(form, value, &word) ? cost : (ranking->may_overflow = 1, NO_MATCH);
}

static int rank_integer(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (PyLong_CheckExact(value)) return rank_range(form, value, ranking, form->preference);
  if (PyFloat_CheckExact(value) || PyUnicode_CheckExact(value)) return NO_MATCH;
  if (PyLong_Check(value)) {
    int is_promoted = PyBool_Check(value) || is_enum_member(value);
    return rank_range(form, value, ranking,
                      form->preference + is_promoted * BINDGEN_PROMOTED + cast_cost(value));
  }
  if (!has_slot(value, Py_nb_index)) return NO_MATCH;
  int kind = numpy_kind(form, value);
  if (kind == NUMPY_OWN_DTYPE) return BINDGEN_EXACT;
  if (kind == UNKNOWN_KIND) return rank_in_python(form, value, ranking);
  if (kind != NUMPY_INTEGER) return NO_MATCH;
  PyObject* number = PyNumber_Index(value);
  int rank = number ? rank_range(form, number, ranking, form->preference) : RANK_FAILED;
  Py_XDECREF(number);
  return rank;
}

static int write_integer(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  int64_t word;
  if (BINDGEN_LIKELY(PyLong_CheckExact(value)) || PyLong_Check(value)) {
    return fit_integer(form, value, &word) ? put_bits(out, word, form->size)
                                           : write_in_python(form, value, out);
  }
  if (!has_slot(value, Py_nb_index)) return write_in_python(form, value, out);
  PyObject* number = PyNumber_Index(value);
  int written = number && write_integer(form, number, out);
  Py_XDECREF(number);
  return written;
}

BINDGEN_INLINE uint64_t take_unsigned(bindgen_reader* in, int size) {
  const char* from = in->next;
  in->next += size;
  uint64_t word = 0;
  /* Each copy has a constant size, and so is one load. */
  size == 4   ? memcpy(&word, from, 4)
  : size == 8 ? memcpy(&word, from, 8)
  : size == 1 ? memcpy(&word, from, 1)
              : memcpy(&word, from, 2);
  return word;
}

BINDGEN_INLINE PyObject* integer_of(const bindgen_form* form, uint64_t word) {
  int unused_bits = 64 - 8 * form->size;
  return form->low < 0 ? PyLong_FromLongLong((int64_t)(word << unused_bits) >> unused_bits)
                       : PyLong_FromUnsignedLongLong(word << unused_bits >> unused_bits);
}

static PyObject* read_integer(bindgen_form* form, bindgen_reader* in) {
  return integer_of(form, take_unsigned(in, form->size));
}

BINDGEN_CODEC(Integer, AS_WORD, rank_integer, write_integer, read_integer, 1, BINDGEN_UINT);
BINDGEN_CODEC(Index, AS_WORD, rank_integer, write_integer, read_integer, 1, BINDGEN_UINT);

static const bindgen_form zero_or_one = {.high = 1};

static int rank_bool(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (PyBool_Check(value)) return BINDGEN_EXACT;
  if (PyLong_Check(value)) {
    return rank_range(&zero_or_one, value, ranking,
                      BINDGEN_CONVERTED + BINDGEN_PROMOTED + cast_cost(value));
  }
  int kind = PyFloat_CheckExact(value) ? NOT_NUMPY : numpy_kind(form, value);
  if (kind == UNKNOWN_KIND) return rank_in_python(form, value, ranking);
  return kind == NUMPY_OWN_DTYPE ? BINDGEN_EXACT : NO_MATCH;
}

static int write_bool(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  int64_t word = value == Py_True;
  if (PyBool_Check(value) || (PyLong_Check(value) && fit_integer(&zero_or_one, value, &word)))
    return put_bits(out, word, 1);
  if (numpy_kind(form, value) == NUMPY_OWN_DTYPE) return put_bits(out, PyObject_IsTrue(value), 1);
  return write_in_python(form, value, out);
}

static PyObject* read_bool(bindgen_form* form, bindgen_reader* in) {
  return Py_NewRef(*in->next++ ? Py_True : Py_False);
}

BINDGEN_CODEC(Bool, AS_WORD, rank_bool, write_bool, read_bool, 1, BINDGEN_TRUTH, 1);

static int rank_float(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  int preference = 1 + 8 - size_of(form);
  if (PyFloat_CheckExact(value)) return preference;
  if (PyLong_CheckExact(value) || PyLong_Check(value))
    return BINDGEN_CONVERTED + preference + cast_cost(value);
  int kind = numpy_kind(form, value);
  if (kind == NOT_NUMPY || kind == NUMPY_ARRAY) return NO_MATCH;
  if (kind == UNKNOWN_KIND || may_be_complex(value)) return rank_in_python(form, value, ranking);
  if (kind == NUMPY_OWN_DTYPE) return BINDGEN_EXACT;
  return PyFloat_Check(value) ? preference : BINDGEN_CONVERTED + preference;
}

/* Whether a `float` has room for it, if that is what the form is. */
BINDGEN_INLINE int fit_real(const bindgen_form* form, double real, bindgen_word* word) {
  word->real = real;
  if (form->size == sizeof real) return 1;
  word->single = (float)real;
  return !isinf(word->single) == !isinf(real);
}

static int write_float(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  bindgen_word word;
  double real;
  if (!as_real(value, &real) || !fit_real(form, real, &word))
    return write_in_python(form, value, out);
  return put_bits(out, word.address, form->size);
}

static inline double take_real(const bindgen_form* form, bindgen_reader* in) {
  bindgen_word word = {.address = take_unsigned(in, form->size)};
  return form->size == sizeof word.real ? word.real : word.single;
}

static PyObject* read_float(bindgen_form* form, bindgen_reader* in) {
  return PyFloat_FromDouble(take_real(form, in));
}

BINDGEN_CODEC(Float, AS_WORD, rank_float, write_float, read_float, 1, BINDGEN_FLOAT);

enum {
  HALF_SIGN = 0x8000,
  HALF_INFINITY = 0x7C00,
  HALF_FRACTION_BITS = 10,
  HALF_LEAST_EXPONENT = -14
};

static int write_half(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  double real, size;
  /* From 65520 on, a number rounds to infinity. */
  if (!as_real(value, &real) || !((size = fabs(real)) < 65520))
    return write_in_python(form, value, out);
  int exponent = size < ldexp(1, HALF_LEAST_EXPONENT) ? HALF_LEAST_EXPONENT : ilogb(size);
  /* The leading bit of a normal number carries into the exponent's field. */
  int bits = ((exponent - HALF_LEAST_EXPONENT) << HALF_FRACTION_BITS) +
             (int)nearbyint(ldexp(size, HALF_FRACTION_BITS - exponent));
  return put_bits(out, signbit(real) ? bits | HALF_SIGN : bits, 2);
}

static PyObject* read_half(bindgen_form* form, bindgen_reader* in) {
  int bits = take_unsigned(in, 2), size = bits & ~HALF_SIGN, field = size >> HALF_FRACTION_BITS;
  int shift = field ? field - 1 : 0;
  double real = size >= HALF_INFINITY ? (size == HALF_INFINITY ? INFINITY : NAN)
                                      : ldexp(size - (shift << HALF_FRACTION_BITS),
                                              shift + HALF_LEAST_EXPONENT - HALF_FRACTION_BITS);
  return PyFloat_FromDouble(bits & HALF_SIGN ? -real : real);
}

BINDGEN_CODEC(Half, AS_WORD, rank_float, write_half, read_half, 1, BINDGEN_FLOAT, 2);

static int write_brain_half(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  double real;
  bindgen_word word = {0};
  if (!as_real(value, &real) || !isfinite(word.single = (float)real))
    return write_in_python(form, value, out);
  uint32_t bits = word.address;
  return put_bits(out, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16, 2);
}

static PyObject* read_brain_half(bindgen_form* form, bindgen_reader* in) {
  return PyFloat_FromDouble((bindgen_word){.address = take_unsigned(in, 2) << 16}.single);
}

BINDGEN_CODEC(BrainHalf, AS_WORD, rank_float, write_brain_half, read_brain_half, 1, BINDGEN_BFLOAT,
              2);
BINDGEN_CODEC(ComplexElement, AS_WORD, rank_in_python, write_in_python, read_in_python, 1,
              BINDGEN_COMPLEX);
BINDGEN_PYTHON_CODEC(Integer128, AS_MESSAGE);

/* The code of a one-character str that is one unit, or -1. */
static int64_t code_of_character(const bindgen_form* form, PyObject* value) {
  if (!PyUnicode_CheckExact(value) || PyUnicode_GetLength(value) != 1) return -1;
  Py_UCS4 code = PyUnicode_ReadChar(value, 0);
  return code < 128 || form->size == 4 ? (int64_t)code : -1;
}

static int rank_character(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (code_of_character(form, value) >= 0) return BINDGEN_PROMOTED;
  if (PyUnicode_CheckExact(value) && PyUnicode_GetLength(value) != 1) return NO_MATCH;
  if (PyLong_Check(value)) {
    bindgen_form range = {.low = form->size == 1 ? -128 : 0, .high = (1ULL << 8 * form->size) - 1};
    return rank_range(&range, value, ranking, BINDGEN_CONVERTED - 1 + cast_cost(value));
  }
  int may_match = PyUnicode_Check(value) || PyBytes_Check(value) || has_slot(value, Py_nb_index);
  return may_match ? rank_in_python(form, value, ranking) : NO_MATCH;
}

static int write_character(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  int64_t code = code_of_character(form, value);
  if (code < 0 && PyLong_Check(value) && !fit_integer(&(bindgen_form){.high = 255}, value, &code))
    code = -1;
  return code < 0 ? write_in_python(form, value, out) : put_bits(out, code, form->size);
}

static PyObject* read_character(bindgen_form* form, bindgen_reader* in) {
  if (form->size == 1) return PyUnicode_DecodeUTF8(in->next++, 1, "surrogateescape");
  return PyUnicode_FromOrdinal(take_unsigned(in, form->size));
}

BINDGEN_CODEC(Character, AS_WORD, rank_character, write_character, read_character, 1, BINDGEN_UINT);

/* Finds the enum's class, and its members by value, which include the combinations of flags. */
BINDGEN_COLD int find_members(bindgen_form* form) {
  PyObject* members = from_bindings(form->codec->package, form->members);
  form->found[1] = members ? PyObject_GetAttrString(members, "_value2member_map_") : NULL;
  form->found[0] = form->found[1] ? members : NULL;
  return form->found[0] != NULL;
}

static int rank_enum(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (!form->found[0] && !find_members(form)) return RANK_FAILED;
  if ((PyObject*)Py_TYPE(value) == form->found[0]) return BINDGEN_EXACT;
  if (PyLong_Check(value) && is_enum_member(value)) return NO_MATCH;
  int rank = rank_integer(form, value, ranking);
  return rank < 0 ? rank : BINDGEN_CONVERTED + BINDGEN_PROMOTED;
}

static int write_enum(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (!form->found[0] && !find_members(form)) return 0;
  if (PyLong_CheckExact(value) || (PyObject*)Py_TYPE(value) == form->found[0])
    return write_integer(form, value, out);
  return write_in_python(form, value, out);
}

static PyObject* read_enum(bindgen_form* form, bindgen_reader* in) {
  if (!form->found[0] && !find_members(form)) return NULL;
  bindgen_reader start = *in;
  PyObject* number = read_integer(form, in);
  if (!number) return NULL;
  /* A negative value of an enum of flags stays an int. */
  int is_negative = form->low < 0 && in->next[-1] & 0x80;
  PyObject* member = is_negative ? NULL : PyDict_GetItem(form->found[1], number);
  Py_DECREF(number);
  return member ? Py_NewRef(member) : (*in = start, read_in_python(form, in));
}

BINDGEN_CODEC(Enum, AS_WORD, rank_enum, write_enum, read_enum, 1, BINDGEN_UINT);
