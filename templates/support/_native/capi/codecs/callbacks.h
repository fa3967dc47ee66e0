/* Python callables as function pointers and `std::function`s, and native ones as callables. */
#pragma once
#include "../transfer.h"
#include "refs.h"

BINDGEN_PYTHON_CODEC(Signature, AS_MESSAGE);
BINDGEN_PYTHON_CODEC(InputStream, AS_MESSAGE);
BINDGEN_PYTHON_CODEC(OutputStream, AS_MESSAGE);

static PyObject* read_updated(bindgen_form* form, bindgen_reader* in) {
  if (!take_word(in)) Py_RETURN_NONE;
  return PyObject_CallFunction((PyObject*)runtime.ref, "(N)", read_value(form->item, in));
}

static int write_updated(bindgen_form* form, PyObject* ref, bindgen_writer* out) {
  if (ref == Py_None) return 1;
  PyObject* value = start_of(ref);
  int written = value && write_value(form->reply, value, out);
  Py_XDECREF(value);
  return written;
}

BINDGEN_CODEC(Updated, AS_MESSAGE, rank_in_python, write_updated, read_updated);

/* Calls `function`, or its `method` if that is given. `arguments` has nulls after the last. */
enum { SPREAD_ARGUMENTS = 4 };

static PyObject* call_python(PyObject* function, PyObject* method, PyObject** arguments,
                             int count) {
  PyObject** a = arguments;
  if (count <= SPREAD_ARGUMENTS) {
    return method ? PyObject_CallMethodObjArgs(function, method, a[0], a[1], a[2], a[3], NULL)
                  : PyObject_CallFunctionObjArgs(function, a[0], a[1], a[2], a[3], NULL);
  }
  PyObject* callable = method ? PyObject_GetAttr(function, method) : Py_NewRef(function);
  return call_and_drop(callable, callable ? tuple_of(arguments, count) : NULL);
}

/* Checks the objects in a reply. If it `lasts`, `keeper` keeps what it needs under `key`. */
static int secure_reply(bindgen_frame* frame, int lasts, bindgen_hold* keeper, int key) {
  if (BINDGEN_LIKELY(!frame->count)) return 1;
  if (!secure_frame(frame, 1, &(Py_ssize_t){0}) || !check_hand_overs(frame, 0, frame->count))
    return 0;
  return !lasts ||
         keep_new(keeper, Py_BuildValue("(i)", key), kept_between(frame, 0, frame->count));
}

/* A thread that native code started has no Python caller to tell. */
BINDGEN_COLD void report_callback_error(void) {
  PyObject* error = fetch_error();
  if (PyEval_GetFrame()) return park_error(error, 0);
  restore_error(error);
  PyErr_WriteUnraisable(NULL);
}

static const char* function_type_of(PyObject* value) {
  const bindgen_class* kind = is_wrapper(value) ? kind_of((bindgen_object*)value) : NULL;
  return kind ? kind->function_type : NULL;
}

/* How many positional parameters a Python function or bound method has, or -1. */
static long arity_of(PyObject* value) {
  static PyObject *code_name, *count_name, *self_name;
  if (!self_name && !((code_name = PyUnicode_InternFromString("__code__")) &&
                      (count_name = PyUnicode_InternFromString("co_argcount")) &&
                      (self_name = PyUnicode_InternFromString("__self__"))))
    return PyErr_Clear(), -1;
  PyObject* code = PyObject_HasAttr(value, code_name) ? PyObject_GetAttr(value, code_name) : NULL;
  PyObject* count = code ? PyObject_GetAttr(code, count_name) : NULL;
  long arity = count ? PyLong_AsLong(count) - PyObject_HasAttr(value, self_name) : -1;
  Py_XDECREF(code);
  Py_XDECREF(count);
  return PyErr_Clear(), arity;
}

static int rank_callable(bindgen_form* form, PyObject* value, bindgen_ranking* ranking) {
  if (value == Py_None) return form->nullable ? BINDGEN_CONVERTED : NO_MATCH;
  if (!PyCallable_Check(value)) return NO_MATCH;
  if (!form->signature || is_wrapper(value) || PyType_Check(value))
    return rank_in_python(form, value, ranking);
  return arity_of(value) == form->signature->item_count ? BINDGEN_EXACT : BINDGEN_EXACT + 1;
}

static int write_function(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (value == Py_None && form->nullable) return put_word(out, 0);
  if (!PyCallable_Check(value) || !form->signature) return write_in_python(form, value, out);
  bindgen_token* token = new_token(BINDGEN_CALLABLE, value);
  if (!token) return 0;
  token->form = form->signature;
  int written = add_share(out->frame, token) && put_word(out, (uintptr_t)token);
  Py_DECREF((PyObject*)token);
  return written;
}

static PyObject* read_function(bindgen_form* form, bindgen_reader* in) {
  uintptr_t pointer = take_word(in), owner = take_word(in);
  if (!pointer) Py_RETURN_NONE;
  bindgen_object* function = new_wrapper(*form->kind, pointer);
  if (function) own_share(function, owner, 0);
  /* It may have captured `this`, or a reference to an argument. */
  if (function && !set_roots_from(function, in->lenders)) Py_CLEAR(function);
  return (PyObject*)function;
}

BINDGEN_CODEC(Function, AS_MESSAGE, rank_callable, write_function, read_function);

static inline int is_real(const bindgen_form* form) {
  return form && form->codec == &bindgen_Float;
}

/* Calls the callable of a function pointer, whose arguments are in two lists of registers. */
static bindgen_word answer_registers(bindgen_token* token, const bindgen_word* integers,
                                     const bindgen_word* reals) {
  bindgen_form* signature = token->form->signature;
  PyObject* arguments[BINDGEN_TRAMPOLINE_PARAMETERS] = {NULL};
  bindgen_lenders none = {0};
  int count = 0;
  for (; count < signature->item_count; count++) {
    bindgen_form* form = signature->items[count];
    if (!(arguments[count] = lift(form, is_real(form) ? *reals++ : *integers++, &none, NULL)))
      break;
  }
  PyObject* value =
      count == signature->item_count ? call_python(token->target, NULL, arguments, count) : NULL;
  bindgen_word word = {0};
  if (value && signature->reply) {
    bindgen_frame frame;
    open_frame(&frame);
    /* Native code reads what the word points at after this returns. */
    frame.is_keeping = 1;
    if (!lower(signature->reply, value, &frame, &word) ||
        (frame.count && !secure_reply(&frame, 1, hold_of_token(token), 0))) {
      Py_CLEAR(value);
      word.address = 0;
    }
    close_frame(&frame);
  }
  if (!succeeded(value)) report_callback_error();
  while (count) Py_DECREF(arguments[--count]);
  Py_XDECREF(none.roots);
  return word;
}

static bindgen_word run_closure(BINDGEN_PARAMETERS, bindgen_trampoline* trampoline) {
  const bindgen_word integers[] = {{.address = a}, {.address = b}, {.address = c},
                                   {.address = d}, {.address = e}, {.address = f}};
  const bindgen_word reals[] = {{.real = u}, {.real = v}, {.real = w},
                                {.real = x}, {.real = y}, {.real = z}};
  cffi.save_errno();
  PyGILState_STATE gil = PyGILState_Ensure();
  bindgen_outer_errors outer = set_errors_aside();
  PyObject* token = Py_XNewRef(trampoline->token);
  bindgen_word word =
      token ? answer_registers((bindgen_token*)token, integers, reals) : (bindgen_word){0};
  Py_XDECREF(token);
  restore_errors(outer);
  PyGILState_Release(gil);
  cffi.restore_errno();
  return word;
}

static uintptr_t integer_closure(BINDGEN_PARAMETERS, bindgen_trampoline* trampoline) {
  return run_closure(BINDGEN_ARGUMENTS, trampoline).address;
}

static double real_closure(BINDGEN_PARAMETERS, bindgen_trampoline* trampoline) {
  return run_closure(BINDGEN_ARGUMENTS, trampoline).real;
}

/* A token that is the function pointer at its `address`. Null, perhaps with no exception. */
static bindgen_token* new_closure(bindgen_form* form, PyObject* function) {
  if (form->signature->item_count > BINDGEN_TRAMPOLINE_PARAMETERS) return NULL;
  bindgen_token* token = new_token(BINDGEN_KEEPER, function);
  int gives_real = is_real(form->signature->reply);
  uintptr_t closure = gives_real ? (uintptr_t)real_closure : (uintptr_t)integer_closure;
  int number = token ? bindgen_take_trampoline(gives_real, closure) : -1;
  if (number < 0) return Py_XDECREF((PyObject*)token), NULL;
  token->form = form;
  token->trampoline = &trampolines[number];
  token->trampoline->token = token;
  token->address = bindgen_trampoline_address(number);
  if (form->adapt)
    token->address = token->adapter =
        bindgen_swap_adapter((uintptr_t)form->adapt, 0, token->address);
  count_token(token);
  if (!token->address) Py_CLEAR(token);
  return token;
}

/* As `_closure_key` in Python, for a function or a method that Python code defines. Else null. */
static PyObject* closure_key(bindgen_form* form, PyObject* function) {
  static PyObject *self_name, *function_name;
  if (!function_name && !((self_name = PyUnicode_InternFromString("__self__")) &&
                          (function_name = PyUnicode_InternFromString("__func__"))))
    return NULL;
  if (!form->found[0] && !(form->found[0] = PyUnicode_InternFromString(form->function_type)))
    return NULL;
  if (!PyObject_HasAttr(function, self_name))
    return Py_BuildValue("(Ok)", form->found[0], (uintptr_t)function);
  PyObject* method = PyObject_GetAttr(function, function_name);
  PyObject* owner = method ? PyObject_GetAttr(function, self_name) : NULL;
  PyObject* key = owner ? Py_BuildValue("(OkO)", form->found[0], (uintptr_t)owner, method) : NULL;
  Py_XDECREF(method);
  Py_XDECREF(owner);
  return key;
}

static int keep_closure_for_ever(PyObject* key, bindgen_token* closure) {
  PyObject* row = Py_BuildValue("(kOO)", closure->address, closure->target, closure);
  int kept = row && PyDict_SetItem(runtime.closures, key, row) == 0 &&
             PyDict_SetItem(runtime.closures, PyTuple_GetItem(row, 0), closure->target) == 0;
  Py_XDECREF(row);
  return kept;
}

static int write_function_pointer(bindgen_form* form, PyObject* value, bindgen_writer* out) {
  if (value == Py_None && form->nullable) return put_word(out, 0);
  if (value == form->found[1]) return put_word(out, form->closure);
  const char* type = function_type_of(value);
  if (type && !strcmp(type, form->function_type) && is_open((bindgen_object*)value))
    return put_word(out, ((bindgen_object*)value)->pointer);
  int is_usual =
      form->signature && PyCallable_Check(value) && !is_cffi_value(value) && !is_wrapper(value);
  int needs_key = is_usual && (!form->bounded || PyDict_Size(runtime.closures));
  PyObject* key = needs_key ? closure_key(form, value) : NULL;
  PyObject* row = key ? PyDict_GetItem(runtime.closures, key) : NULL;
  bindgen_token* closure = (needs_key ? key && !row : is_usual) ? new_closure(form, value) : NULL;
  uintptr_t address = row ? (uintptr_t)PyLong_AsVoidPtr(PyTuple_GetItem(row, 0)) : 0;
  if (closure && (form->bounded ? add_item(out->frame, closure, HAS_REFERENCE, 0)
                                : keep_closure_for_ever(key, closure)))
    address = closure->address;
  /* Its closure lasts until exit, and so does the callable. */
  if (row && PyTuple_GetItem(row, 1) == value) form->found[1] = value, form->closure = address;
  Py_XDECREF((PyObject*)closure);
  Py_XDECREF(key);
  return address ? put_word(out, address) : write_in_python(form, value, out);
}

static PyObject* read_function_pointer(bindgen_form* form, bindgen_reader* in) {
  uintptr_t address = take_word(in);
  if (!address || !form->kind) Py_RETURN_NONE;
  PyObject* key = PyLong_FromSize_t(address);
  PyObject* function = key ? Py_XNewRef(PyDict_GetItem(runtime.closures, key)) : NULL;
  if (key && !function) function = (PyObject*)new_wrapper(*form->kind, address);
  Py_XDECREF(key);
  return function;
}

BINDGEN_CODEC(FunctionPointer, AS_WORD, rank_callable, write_function_pointer,
              read_function_pointer);
