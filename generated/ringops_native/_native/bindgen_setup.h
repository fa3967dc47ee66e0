/* The functions with which `_runtime` creates entries, and tells them about calls and classes.
   What these make lasts until exit, and so do the references in it. */
#pragma once
#include "bindgen_classes.h"
#include "bindgen_dispatch.h"

void bindgen_find_errno_hooks(void (**restore)(void), void (**save)(void));

/* Chained, since only Python's integers may refer to it, and a leak checker cannot read those. */
static void* allocate_for_ever(size_t size) {
  static void** newest;
  void** block = malloc(sizeof *block + size);
  if (!block) return NULL;
  *block = newest;
  newest = block;
  return block + 1;
}

static int as_pointer(PyObject* address, void* target) {
  *(void**)target = PyLong_AsVoidPtr(address);
  return !PyErr_Occurred();
}

/* Returns the storage type, which it makes if given None; or None if another copy of `_runtime`
   came first. */
static PyObject* join_runtime(PyObject* module, PyObject* args) {
  PyObject *storage, *hold, *pending, *raise, *set_aside, *restore;
  if (!PyArg_ParseTuple(args, "OOOOOO", &storage, &hold, &pending, &raise, &set_aside, &restore))
    return NULL;
  if (runtime.storage)
    return Py_NewRef((PyObject*)runtime.hold == hold ? (PyObject*)runtime.storage : Py_None);
  if (find_constructor_offset() < 0) return NULL;
  if (storage == Py_None && !(storage = PyType_FromSpec(&object_spec))) return NULL;
  Py_INCREF(args);
  runtime.storage = (PyTypeObject*)storage;
  runtime.hold = (PyTypeObject*)hold;
  runtime.pending = pending;
  runtime.raise_pending = raise;
  runtime.set_aside = set_aside;
  runtime.restore = restore;
  bindgen_find_errno_hooks(&restore_errno, &save_errno);
  return Py_NewRef(storage);
}

/* False if the package was imported before: the entries belong to that import's classes. */
static PyObject* reserve_entries(PyObject* module, PyObject* args) {
  int count;
  if (entries) return Py_NewRef(Py_False);
  if (!PyArg_ParseTuple(args, "iOOO", &count, &prepare, &runtime.omitted, &runtime.callbacks))
    return NULL;
  if (!(entries = calloc(count + 1, sizeof *entries))) return PyErr_NoMemory();
  Py_INCREF(args);
  return Py_NewRef(Py_True);
}

/* The wrapper's docstring, after the text from which CPython reads a signature. */
static char* documentation(PyObject* wrapper, const char* name, const char* signature) {
  static PyObject* attribute;
  if (!attribute && !(attribute = PyUnicode_InternFromString("__doc__"))) return NULL;
  PyObject* doc = PyObject_GetAttr(wrapper, attribute);
  PyObject* text =
      !doc || doc == Py_None ? NULL : PyUnicode_AsEncodedString(doc, "utf-8", "backslashreplace");
  Py_XDECREF(doc);
  if (PyErr_Occurred()) return NULL;
  const char* body = text ? PyBytes_AsString(text) : "";
  static const char separator[] = "\n--\n\n";
  char* whole = malloc(strlen(name) + strlen(signature) + sizeof separator + strlen(body));
  if (whole) stpcpy(stpcpy(stpcpy(stpcpy(whole, name), signature), separator), body);
  Py_XDECREF(text);
  return whole ? whole : (char*)PyErr_NoMemory();
}

static int entries_made;

/* `home` is a class, or the name of a module. */
static PyObject* make_entry(PyObject* module, PyObject* args) {
  int constructs = 0;
  PyObject *home, *wrapper, *plan;
  const char *name, *signature;
  if (!PyArg_ParseTuple(args, "OssOO|p", &home, &name, &signature, &wrapper, &plan, &constructs))
    return NULL;
  char* doc = documentation(wrapper, name, signature);
  if (!doc) return NULL;
  Py_INCREF(args);
  int number = entries_made++;
  bindgen_entry* entry = &entries[number];
  entry->wrapper = wrapper;
  entry->plan = plan;
  entry->has_self = signature[1] == '$';
  entry->definition = (PyMethodDef){name, (PyCFunction)(bindgen_function)bindgen_doors[number],
                                    METH_FASTCALL | METH_KEYWORDS, doc};
  if (entry->has_self && constructs)
    *constructor_of(home) = (bindgen_constructor){construct, number, NULL};
  if (entry->has_self) return PyDescr_NewMethod((PyTypeObject*)home, &entry->definition);
  if (!PyType_Check(home)) return PyCFunction_NewEx(&entry->definition, NULL, home);
  PyObject* module_name = PyObject_GetAttrString(home, "__module__");
  PyObject* function =
      module_name ? PyCFunction_NewEx(&entry->definition, home, module_name) : NULL;
  Py_XDECREF(module_name);
  return function;
}

/* At exit: a class that the program defined keeps its module's globals from being finalised. */
static PyObject* forget_types(PyObject* module, PyObject* nothing) {
  for (bindgen_entry* entry = entries; entry < entries + entries_made; entry++) {
    for (int place = 0; entry->choices && place < MAX_CHOICES; place++) {
      replace_choice(&entry->choices[place], (bindgen_choice){.count = -1});
    }
  }
  Py_CLEAR(last_producer.type);
  return Py_NewRef(Py_None);
}

static PyObject* prepare_class(PyObject* module, PyObject* args) {
  bindgen_class head = {0};
  PyObject* upcasts;
  if (!PyArg_ParseTuple(args, "OOO!O!OO!O&O&ppO!", &head.python, &head.described, &PyList_Type,
                        &head.subclasses, &PyDict_Type, &head.by_vtable, &head.overriding,
                        &PyList_Type, &head.callbacks, as_pointer, &head.share, as_pointer,
                        &head.destroy, &head.trivial, &head.is_bare, &PyList_Type, &upcasts)) {
    return NULL;
  }
  if ((PyObject*)head.python == Py_None) head.python = NULL;
  head.upcast_count = Py_SIZE(upcasts);
  bindgen_class* kind = allocate_for_ever(sizeof head + head.upcast_count * sizeof(bindgen_upcast));
  if (!kind) return PyErr_NoMemory();
  *kind = head;
  for (Py_ssize_t place = 0; place < head.upcast_count; place++) {
    bindgen_upcast* upcast = &kind->upcasts[place];
    if (!PyArg_ParseTuple(PyList_GetItem(upcasts, place), "O&O&", as_pointer, &upcast->base,
                          as_pointer, &upcast->cast))
      return NULL;
  }
  Py_INCREF(args);
  return PyLong_FromVoidPtr(kind);
}

static int read_parameter(PyObject* form, bindgen_parameter* to) {
  return PyArg_ParseTuple(form, "iiiippLKiinOO&", &to->takes, &to->argument, &to->word,
                          &to->count_word, &to->nullable, &to->writable, &to->low, &to->high,
                          &to->code, &to->bits, &to->length, &to->members, as_pointer, &to->kind);
}

static int read_result(PyObject* form, void* target) {
  bindgen_result* to = target;
  return PyArg_ParseTuple(form, "ippiiiO&OO", &to->gives, &to->as_bytes, &to->is_const, &to->code,
                          &to->bits, &to->lender, as_pointer, &to->kind, &to->members, &to->lift);
}

static PyObject* prepare_call(PyObject* module, PyObject* args) {
  bindgen_call head = {0};
  int shim;
  PyObject* parameters;
  if (!PyArg_ParseTuple(args, "iO!O!iipppO&O!", &shim, &PyTuple_Type, &head.names, &PyTuple_Type,
                        &head.defaults, &head.optional, &head.given_word, &head.blocking,
                        &head.uses_errno, &head.sets_fields, read_result, &head.result,
                        &PyList_Type, &parameters)) {
    return NULL;
  }
  head.shim = bindgen_shims[shim];
  head.count = Py_SIZE(head.names);
  head.required = head.count - Py_SIZE(head.defaults);
  Py_ssize_t count = Py_SIZE(parameters);
  bindgen_call* call = allocate_for_ever(sizeof head + count * sizeof(bindgen_parameter));
  if (!call) return PyErr_NoMemory();
  *call = head;
  call->first_object = call->parameters;
  call->end = call->parameters + count;
  for (int place = 0; place < count; place++) {
    if (!read_parameter(PyList_GetItem(parameters, place), &call->parameters[place])) return NULL;
    call->first_object += call->parameters[place].takes != TAKES_OBJECT;
  }
  Py_INCREF(args);
  return PyLong_FromVoidPtr(call);
}
