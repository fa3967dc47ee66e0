/* Python callables as `std::function`s, and what all callbacks share. */
#pragma once
#include "../transfer.h"
#include "refs.h"

BINDGEN_PYTHON_CODEC(Signature, AS_MESSAGE);
BINDGEN_PYTHON_CODEC(VaList, AS_WORD);
BINDGEN_PYTHON_CODEC(InputStream, AS_MESSAGE);
BINDGEN_PYTHON_CODEC(OutputStream, AS_MESSAGE);

static PyObject* read_updated(bindgen_form* form, bindgen_reader* in) {
  if (!take_word(in)) Py_RETURN_NONE;
  if (form->takes_value) return read_value(form->item, in);
  return PyObject_CallFunction((PyObject*)runtime.ref, "(N)", read_value(form->item, in));
}

static int write_updated(bindgen_form* form, PyObject* ref, bindgen_writer* out) {
  if (ref == Py_None) return 1;
  PyObject* value = form->takes_value ? Py_NewRef(ref) : start_of(ref);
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

/* What a callback is lent has an anchor for its root, which is closed when the callback returns. */
static inline int begin_lending(const bindgen_form* signature, bindgen_lenders* lenders,
                                PyObject** anchor) {
  if (!signature->lends) return 1;
  return lenders->count = (*anchor = new_bare_anchor(BINDGEN_FOR_CALLBACK)) != NULL;
}

static inline void end_lending(bindgen_lenders* lenders, PyObject* anchor) {
  if (!anchor) return;
  mark_closed(anchor);
  Py_XDECREF(lenders->roots);
  Py_DECREF(anchor);
}

/* Checks the objects in a reply. If it `lasts`, `keeper` keeps what it needs, in place of the
   last reply of that `slot` and `address`. */
static int secure_reply(bindgen_frame* frame, int lasts, bindgen_hold* keeper, int slot,
                        uintptr_t address) {
  if (BINDGEN_LIKELY(!frame->count)) return 1;
  if (!secure_frame(frame, 1, &(Py_ssize_t){0}) || !check_hand_overs(frame, 0, frame->count, NULL))
    return 0;
  return !lasts || keep_new(keeper, Py_BuildValue("(ik)", slot, address),
                            kept_between(frame, 0, frame->count));
}

BINDGEN_COLD void park_jump(void) {
  PyGILState_STATE gil = PyGILState_Ensure();
  if (!succeeded(call_helper("process.errors", "park_jump", PyTuple_New(0))))
    park_error(fetch_error(), 0);
  PyGILState_Release(gil);
}

/* A thread that native code started has no Python caller to tell. */
BINDGEN_COLD void report_callback_error(void) {
  PyObject* error = fetch_error();
  PyObject* jump =
      process->this_thread()->jump.callback ? python_helper("process.errors", "Jump") : NULL;
  Py_XDECREF(jump);
  if ((PyObject*)Py_TYPE(error) == jump) return Py_DECREF(error);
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
    return drop_error(), -1;
  PyObject* code = PyObject_HasAttr(value, code_name) ? PyObject_GetAttr(value, code_name) : NULL;
  PyObject* count = code ? PyObject_GetAttr(code, count_name) : NULL;
  long arity = count ? PyLong_AsLong(count) - PyObject_HasAttr(value, self_name) : -1;
  Py_XDECREF(code);
  Py_XDECREF(count);
  return drop_error(), arity;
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
