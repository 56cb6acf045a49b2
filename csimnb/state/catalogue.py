"""Which kinds of state each type of object has. What is not understood counts as changeable."""

from __future__ import annotations

import gc
import itertools
import marshal
import random
import struct
from array import array
from collections import OrderedDict, defaultdict, deque
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from operator import attrgetter, length_hint
from types import FunctionType, MemberDescriptorType
from typing import Any

from csimnb.kernel import NOT_VARIABLES, Actor, Facility, Message, variables_of
from csimnb.source.bytecode import mentions
from csimnb.source.files import is_users
from csimnb.state.arrays import ARRAY, BIT_GENERATOR, RANDOM_STATE, TABLE
from csimnb.state.kinds import (
    Annotated,
    Binding,
    Cursor,
    Entries,
    Fields,
    Generator,
    Kind,
    Length,
    Members,
    Pickled,
    Unordered,
    Unrestorable,
)
from csimnb.state.scopes import (
    is_users_class,
    members_of,
    named_by,
    reach_of_function,
    reach_of_module,
)
from csimnb.state.values import ABSENT, is_constant, is_library_class, lineage, same_items

Kinds = tuple[Kind, ...]
_POINTER = struct.calcsize("P")


def _refers_to(*names: str) -> Kind:
    return Kind(lambda owner: tuple(getattr(owner, name, None) for name in names))


def _items(base: Any, add: Any = None, kind: type[Kind] = Kind) -> Kind:
    """It uses the methods of `base`, as a subclass's own may do more."""

    def write(owner: Any, items: Any) -> None:
        base.clear(owner)
        add(owner, items)

    def read(owner: Any) -> tuple[Any, ...]:
        return tuple(owner if type(owner) is base else base.__iter__(owner))

    return kind(read, write if add else None, base.__len__)


def _bytes(base: Any) -> Kind:
    def write(owner: Any, state: Any) -> None:
        del owner[:]
        (array.frombytes if base is array else bytearray.extend)(owner, state[0])

    return Kind(lambda owner: (bytes(owner),), write, lambda owner: len(owner) // 20)


class _Attributes(Fields):
    """An instance's attributes, those in slots too."""

    def __init__(self, cls: type) -> None:
        super().__init__(self._read, self._write, lambda owner: 1)
        self.slots = {name: one for base in cls.__mro__ for name, one in _own_slots(base).items()}
        self.has_dict = bool(cls.__dictoffset__)
        members = (
            one for base in cls.__mro__ if is_library_class(base) for one in vars(base).items()
        )
        self.caches = {name for name, member in members if isinstance(member, cached_property)}

    def _dict(self, owner: Any) -> dict[str, Any]:
        return object.__getattribute__(owner, "__dict__") if self.has_dict else {}

    def _read(self, owner: Any) -> dict[str, Any]:
        found = dict(self._dict(owner))
        for name, slot in self.slots.items():
            with suppress(AttributeError):
                found[name] = slot.__get__(owner)
        return found

    def _write(self, owner: Any, name: str, value: Any) -> None:
        if name not in self.slots:
            DICT.write(self._dict(owner), name, value)
        elif value is ABSENT:
            self.slots[name].__delete__(owner)
        else:
            self.slots[name].__set__(owner, value)


class _Reach(Kind):
    """What a function's code leads to."""

    def save(self, owner: Any) -> Any:
        state: Any = Annotated(self.read(owner))
        state.used = mentions(owner.__code__)
        state.named = named_by(owner, state.used)
        return state

    def differs(self, owner: Any, state: Any) -> bool:
        return not same_items(named_by(owner, state.used), state.named)


def _own_slots(cls: type) -> dict[str, Any]:
    members = vars(cls).items() if "__slots__" in vars(cls) else ()
    return {name: one for name, one in members if type(one) is MemberDescriptorType}


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    delattr(owner, name) if value is ABSENT else setattr(owner, name, value)


def _read_device(device: Any) -> dict[str, Any]:
    streams = {"_random": device._random, "_streams": getattr(device, "_streams", None)}
    return variables_of(device) | streams


def _write_device(device: Any, name: str, value: Any) -> None:
    if name == "_random":  # as a first draw sets it, so that the recorder hears the same
        vars(Actor)["random"].__set__(device, value)
    else:
        (object.__setattr__ if name in NOT_VARIABLES else _set_attribute)(device, name, value)


def _read_enum_member(member: Any) -> dict[str, Any]:
    own = {name: value for name, value in vars(member).items() if name[-1] != "_"}
    return {"_name_": member._name_, "_value_": member._value_, **own}


def copy_count(count: Any) -> Any:
    """copy() of one is deprecated. It holds its next value, unless that is a small int."""
    held = [one for one in gc.get_referents(count) if not isinstance(one, type)]
    return itertools.count(*held) if len(held) == 2 else itertools.count(int(repr(count)[6:-1]))


def _cache_table(function: Any) -> tuple[Any, ...]:
    """The dict behind `functools.cache`, which only the collector can show."""
    found = gc.get_referents(function) if function.cache_info().maxsize is None else ()
    return tuple(one for one in found if type(one) is dict and one is not vars(function))


def _changeable_results(function: Any) -> list[Any]:
    """What a bounded cache holds that is not constant. Its entries cannot be put back."""
    if function.cache_info().maxsize is None:
        return []
    held = [one for one in gc.get_referents(function) if one is not vars(function)]
    links = {id(one) for one in held if type(one) is dict and _is_index(one)}
    return sorted((one for one in held if id(one) not in links and _can_change(one)), key=id)


def _is_index(table: dict[Any, Any]) -> bool:
    return all(type(one).__name__ == "_lru_list_elem" for one in table.values())


def _can_change(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return any(map(_can_change, value))
    is_plain = callable(value) or type(value) is object
    return not is_plain and any(kind.can_change for kind in kinds_of(value))


LIST = _items(list, list.extend)
LENGTH = Length()
DICT = Entries(dict)
DEVICE = Fields(_read_device, _write_device)
VARIABLE = Binding()
PICKLED = Pickled()
_CLASS = (Members(members_of, _set_attribute), Kind(attrgetter("__bases__")))
_FUNCTION = (_Reach(reach_of_function), Members(lambda one: dict(vars(one)), _set_attribute))
_ITS_CLASS = Kind(lambda owner: (type(owner),))
_REFERENTS = Kind(lambda owner: tuple(gc.get_referents(owner)))
_SEQUENCE_CURSOR = (
    Cursor(copy, lambda owner: (length_hint(owner),)),
    Kind(lambda owner: owner.__reduce__()[1]),
)
_RANDOM = Generator(
    lambda one: (marshal.dumps(random.Random.getstate(one), 2),),  # a fifth of the size
    lambda one, state: random.Random.setstate(one, marshal.loads(state[0])),
)

# Types whose whole state is known, and their subclasses.
_WHOLE: dict[str, Kinds] = {
    "csimnb.Variable": (VARIABLE,),
    "csimnb.AnyVariable": (Unrestorable(lambda owner: None),),
    "builtins.module": (Kind(reach_of_module),),
    "builtins.method": (_refers_to("__func__", "__self__"),),
    "builtins.builtin_function_or_method": (_refers_to("__self__"),),
    "builtins.method-wrapper": (_refers_to("__self__"),),
    "builtins.staticmethod": (_refers_to("__func__"),),
    "builtins.classmethod": (_refers_to("__func__"),),
    "builtins.property": (_refers_to("fget", "fset", "fdel"),),
    "builtins.mappingproxy": (_REFERENTS,),
    "builtins.dict_keys": (_REFERENTS,),
    "builtins.dict_values": (_REFERENTS,),
    "builtins.dict_items": (_REFERENTS,),
    "builtins.list_iterator": _SEQUENCE_CURSOR,
    "builtins.tuple_iterator": _SEQUENCE_CURSOR,
    "builtins.range_iterator": _SEQUENCE_CURSOR[:1],
    "itertools.count": (Cursor(copy_count, lambda owner: (repr(owner),)),),
    "builtins.member_descriptor": (),
    "builtins.getset_descriptor": (),
    "collections._tuplegetter": (),
    "_collections._tuplegetter": (),
    "_thread.lock": (),
    "_thread.RLock": (),
    "weakref.ReferenceType": (Kind(lambda owner: (owner(),)),),
    "enum.Enum": (Fields(_read_enum_member, _set_attribute),),
    "functools._lru_cache_wrapper": (
        _refers_to("__wrapped__"),
        Kind(_cache_table),
        Unrestorable(_changeable_results),
    ),
    "numpy.Generator": (_refers_to("bit_generator"),),
    "numpy.BitGenerator": (BIT_GENERATOR, _refers_to("seed_seq")),
    "numpy.RandomState": (RANDOM_STATE,),
    "scipy.rv_generic": (
        Fields(lambda one: {"_random_state": one.random_state}, _set_attribute),
        _refers_to("xk", "pk"),
    ),
    "pandas.DataFrame": (TABLE,),
    "pandas.Series": (TABLE,),
}
# What types that are written in C hold besides their attributes.
_CONTENTS: dict[Any, Kinds] = {
    object: (),
    list: (LIST,),
    deque: (_items(deque, deque.extend),),
    set: (_items(set, set.update, Unordered),),
    frozenset: (_items(frozenset, None, Unordered),),
    tuple: (_items(tuple),),
    dict: (DICT,),
    defaultdict: (DICT, _refers_to("default_factory")),
    OrderedDict: (Entries(OrderedDict),),
    bytearray: (_bytes(bytearray),),
    array: (_bytes(array),),
    partial: (_refers_to("func", "args", "keywords"),),
}
_SIMULATOR = ("csimnb.kernel", "csimnb.debugging", "csimnb.simulation")
_kinds: dict[type, Kinds] = {}


def kinds_of(value: object) -> Kinds:
    """There are none for a constant, or for a part of a simulation, which a replay makes anew."""
    cls = type(value)
    kinds = _kinds.get(cls)
    if kinds is not None:
        return kinds
    if cls is FunctionType:
        return _FUNCTION if is_users(value) else _FUNCTION[:1]
    if issubclass(cls, Actor):  # its class leads to its whole simulation, so it is not cached
        return ()
    if isinstance(value, type):
        return _CLASS if is_users_class(value) else ()
    if len(_kinds) > 1000:
        _kinds.clear()
    kinds = _kinds[cls] = _classify(value) + (_ITS_CLASS,) * is_users_class(cls)
    return kinds


def is_of_a_run(value: object) -> bool:
    """Whether it is a simulation, or may keep one alive."""
    return isinstance(value, Actor) or str(type(value).__module__).startswith(_SIMULATOR[1:])


def _classify(value: Any) -> Kinds:
    cls = type(value)
    if isinstance(value, random.Random):
        return (_RANDOM, _Attributes(cls)) if is_users_class(cls) else (_RANDOM,)
    if cls is Message:
        return (_refers_to("data"),)
    if isinstance(value, Facility):  # a store's first items, and its key
        return (Kind(cls._arguments),)
    if is_constant(cls) or str(cls.__module__).startswith(_SIMULATOR):
        return ()
    for name in lineage(cls):
        if name in _WHOLE:
            return _WHOLE[name]
    native = _native_base(cls)
    if lineage(native)[0] == "numpy.ndarray":
        contents: Kinds = (ARRAY,)
    elif is_constant(native):
        contents = (Kind(lambda owner: (native.__repr__(owner),)),)  # type: ignore[call-arg]
    elif native not in _CONTENTS or (native is object and _hides_state(value)):
        return (PICKLED,)
    else:
        contents = _CONTENTS[native]
    has_attributes = cls.__dictoffset__ or any(map(_own_slots, cls.__mro__))
    return (*contents, _Attributes(cls)) if has_attributes else contents


def _native_base(cls: type) -> type:
    """The nearest class whose instances hold more than attributes, as their size shows."""
    while (base := cls.__base__) is not None:
        pointers = len(_own_slots(cls))
        pointers += bool(cls.__dictoffset__ and not base.__dictoffset__)
        pointers += bool(cls.__weakrefoffset__ and not base.__weakrefoffset__)
        if cls in _CONTENTS or cls.__basicsize__ > base.__basicsize__ + pointers * _POINTER:
            break
        cls = base
    return cls


def _hides_state(value: Any) -> bool:
    """Whether a library's class says, by how it is pickled, that its attributes are not plain."""
    makers = [base for base in type(value).__mro__[:-1] if not is_users_class(base)]
    hooks = {"__getstate__", "__reduce__", "__reduce_ex__"} & {n for b in makers for n in vars(b)}
    if not hooks:
        return False
    try:
        recipe = value.__reduce_ex__(5)
        make, state = recipe[0], recipe[2] if len(recipe) > 2 else None
        own = _Attributes(type(value)).read(value)
        for name in state or ():  # a property may stand for an attribute, such as a weak reference
            if isinstance(getattr(type(value), name, None), property):
                own[name] = getattr(value, name)
        return make is not type(value) and not (
            state and all(own.get(name, ABSENT) is part for name, part in state.items())
        )
    except Exception:  # it cannot be pickled, or not as a dict of attributes
        return True
