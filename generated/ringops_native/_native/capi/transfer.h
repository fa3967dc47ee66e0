/* The end of Python's ownership. See `_runtime/objects/transfer.py`, which words the refusals. */
#pragma once
#include "frame.h"

/* Besides this argument's own. Borrowers do not count, since they can be closed instead. */
static int has_other_uses(const bindgen_hold* hold) {
  return hold->uses > 1 + (hold->borrowers ? PyDict_Size(hold->borrowers) : 0);
}

/* Closes the wrapper until native code takes the object, so that no other thread can begin to use
   it. One with overrides stays open. Returns 0 if something else uses it already. */
static int reserve_object(bindgen_token* token) {
  bindgen_object* wrapper = is_wrapper(token->target) ? (bindgen_object*)token->target : NULL;
  bindgen_hold* hold = wrapper ? wrapper->hold : NULL;
  if (!hold || has_other_uses(hold) ||
      (hold->shared && !runtime.state->cpp->is_sole_owner(hold->target)))
    return 0;
  token->hold = (bindgen_hold*)Py_NewRef((PyObject*)hold);
  if (!wrapper->link) token->address = wrapper->pointer, mark_closed(token->target);
  return 1;
}

BINDGEN_COLD PyObject* token_reserve(bindgen_token* token, PyObject* nothing) {
  return PyBool_FromLong(token->hold || reserve_object(token));
}

/* For some items of a frame whose uses have begun. */
BINDGEN_APART int check_hand_overs(bindgen_frame* frame, Py_ssize_t start, Py_ssize_t end,
                                   PyObject* adopter) {
  for (Py_ssize_t place = start; place < end; place++) {
    bindgen_token* token = (bindgen_token*)frame->items[place].object;
    if (!is_token((PyObject*)token) || token->role != BINDGEN_HAND_OVER) continue;
    frame->items[place].has = HAS_RESERVATION;
    if (!token->signature) token->signature = Py_XNewRef(adopter);
    if (!reserve_object(token) && !succeeded(call_helper("objects.transfer", "check_hand_overs",
                                                         Py_BuildValue("([O])", token))))
      return 0;
  }
  return 1;
}

/* Runs when native code has taken the object. */
BINDGEN_APART int hand_over(bindgen_token* token) {
  bindgen_object* wrapper = (bindgen_object*)token->target;
  if (!is_wrapper(token->target))
    return succeeded(call_helper("objects.transfer", "hand_over", PyTuple_Pack(1, token)));
  bindgen_hold* hold = token->hold;
  if (!hold->destroy) return 1;
  hold->destroy = NULL;
  token->address = 0;
  if (hold->shared) bindgen_this_package.cpp->disown_shared(hold->target);
  int done = close_borrowers(wrapper);
  int is_adopted = token->signature && is_wrapper(token->signature);
  if (done && is_adopted && has_needs(hold))
    done = succeeded(call_helper("objects.transfer", "pass_needs",
                                 Py_BuildValue("(OOi)", hold, token->signature, !!wrapper->link)));
  if (wrapper->hold == hold) Py_DECREF((PyObject*)detach_hold(wrapper));
  if (wrapper->link)
    return done && keep_new(hold_of_token((bindgen_token*)wrapper->link), Py_NewRef(Py_None),
                            Py_BuildValue("[OO]", wrapper, hold));
  return done && (is_adopted || !has_needs(hold) ||
                  keep_new((bindgen_hold*)runtime.forever, PyLong_FromVoidPtr(hold),
                           Py_BuildValue("[O]", hold)));
}

/* The call is about to free `value`, the argument of the function that a `free` rule names. */
BINDGEN_APART int release_argument(PyObject* value, int by_address) {
  bindgen_object* wrapper = (bindgen_object*)value;
  if (!is_wrapper(value) || !wrapper->hold || has_other_uses(wrapper->hold) ||
      (by_address && has_needs(wrapper->hold)))
    return succeeded(call_helper("objects.transfer", "release_argument", PyTuple_Pack(1, value)));
  if (!close_borrowers(wrapper)) return 0;
  wrapper->hold->destroy = NULL;
  return close_wrapper(wrapper);
}
