"""Examples from a folder. Its labels are its class folders, a table's, or in its files' names."""

from collections.abc import Sequence
from contextlib import suppress
from copy import replace
from functools import partial
from itertools import chain

from expertgate.errors import DataError, NoLabelsError, Option, PairsError, Text, name_some
from expertgate.inputs.catalogue import Catalogue, names_its_labels, of_split, outweighs, read_one
from expertgate.inputs.classes import are_numbered, read_classes, shared_folders
from expertgate.inputs.companions import MASK, Companions
from expertgate.inputs.hints import NO_HINTS, Hints
from expertgate.inputs.items import Examples, Source
from expertgate.inputs.layout import (
    Parts,
    are_batches,
    choose_split,
    class_level,
    contents,
    find_splits,
    folders_for,
    holding,
    no_split,
    way_down,
)
from expertgate.inputs.leftovers import leftovers
from expertgate.inputs.names import has_archive_suffix, last_name, printable
from expertgate.inputs.pairing import are_named_so, pair_folders, show_the_same
from expertgate.inputs.patterns import by_folder, labels_by_pattern, labels_in_names
from expertgate.inputs.splits import Split, plain_split, split_of
from expertgate.inputs.tables import Table
from expertgate.inputs.walking import LOCAL, Files, paths_under, walk


def read_folder(
    folder: str, *, labelled: bool, split: Split, files: Files = LOCAL, hints: Hints = NO_HINTS
) -> Examples:
    survey = _Survey(folder, companions := Companions(files), hints)
    read = survey.labelled if labelled else survey.unlabelled
    with companions.remembering():
        examples = read(split)
        if split == "train" and examples.source.split:
            with suppress(DataError):  # There is none, or it has no labels.
                return replace(examples, validation=read("validation"))
    return examples


class _Survey:
    def __init__(self, root: str, companions: Companions, hints: Hints) -> None:
        self._root, self._hints, self._companions = root, hints, companions
        self._files = self._companions.files
        self._catalogue = Catalogue(root, self._files, hints)

    def unlabelled(self, split: Split) -> Examples:
        folder = choose_split(self._root, split, self._files)
        return self._finished(self._everything(folder), folder)

    def labelled(self, split: Split) -> Examples:
        way = way_down(self._root, self._files)
        if parts := find_splits(way[-1], self._files):
            return self._from_splits(way, parts, split)
        if divided := self._divided([], self._root, split):
            return self._finished(divided, self._root)
        for step in way[1:] if split != "train" else ():
            if plain_split(name := last_name(step)) == "train" and name not in self._hints.known:
                raise no_split(self._root, split, step)
        return self._finished(self._with_labels(self._tables([], self._root), self._root, split), self._root)

    def _from_splits(self, way: list[str], parts: Parts, split: Split) -> Examples:
        """From the first folder that can serve and has labels. Or else a table may set a part of train/ aside."""
        faults = list[DataError]()
        for folder in folders_for(split, parts):
            try:
                found = self._divided(way, folder, split) if split == "train" else None
                return self._finished(found or self._with_labels(self._tables(way, folder), folder, split), folder)
            except NoLabelsError as error:
                faults.append(error)
        for folder in parts["train"][:1] if split != "train" else ():
            if found := self._divided(way, folder, split):
                return self._finished(found, self._root)
        raise faults[0] if faults else no_split(self._root, split, next(chain.from_iterable(parts.values())))

    def _tables(self, above: list[str], folder: str, *, of_any_split: bool = False) -> list[Table]:
        """`folder` is the root or, with folders `above` it, a split's, whose pictures' names another's may have too."""
        tables = self._catalogue.along([*above, *way_down(folder, self._files, to_splits=False)], folder)
        own = (None, split_of(last_name(folder)))
        return [table for table in tables if not above or of_any_split or table.split in own]

    def _divided(self, above: list[str], folder: str, split: Split) -> Examples | None:
        """The split, if tables divide the folder: by their own names, as train.txt and val.txt do, or by a column."""
        if not (tables := self._tables(above, folder, of_any_split=True)):
            return None
        named, unnamed = [table for table in tables if table.split], [table for table in tables if not table.split]
        labels_elsewhere = bool(unnamed) or len(self._classes(folder)[1]) > 1
        if len({table.split == "train" for table in named}) > 1 or (named and not labels_elsewhere and not above):
            if not (choices := of_split(named, split)):
                cause = f"{printable(self._root)} is a split data set with no table for its {split} split."
                raise DataError(cause, f"Add one, or give {named[0].name} itself to use those pictures.")
            lists = next((some for some in choices if labels_elsewhere or some[0].has_labels()), choices[0])
            tables = [table for table in lists if table.has_labels()] or unnamed
        elif not (lists := [table for table in tables if table.splits(folder)]):
            return None
        examples = self._with_labels(tables, folder, split)
        if examples.origin != lists[0].name:
            examples = _narrowed(examples, lists[0].read(split, labelled=False, folder=folder))
        return examples.sourced(split=examples.source.split or f"{lists[0].split}, by {lists[0].name}")

    def _classes(self, folder: str) -> tuple[str | None, list[str]]:
        """The folder that holds the class folders, if any does, and their names."""
        level = class_level(way_down(folder, self._files, to_splits=False), self._files, self._hints.known)
        return level, [last_name(path) for path in holding(level, self._files)] if level else []

    def _with_labels(self, tables: Sequence[Table], folder: str, split: Split) -> Examples:
        way, hints = way_down(folder, self._files, to_splits=False), self._hints
        read = partial(read_one, split=split, labelled=True, folder=folder)
        if any(table.columns.asked for table in tables) or (tables and hints.column):
            return read(tables)
        if hints.column:
            cause = f"{printable(folder)} has no table of its pictures, in which {hints.column!r} could be a column."
            raise NoLabelsError(cause, t"Leave out {Option('label')}, or give a pattern on the pictures' names.")
        if hints.label:
            return labels_by_pattern(self._everything(folder), hints.label, printable(folder))

        if not any(contents(folder, self._files)):
            raise self._no_pictures(folder)
        self._check_pairs(folder)
        tables, (level, classes) = [table for table in tables if table.has_labels()], self._classes(folder)
        if tables and (len(classes) < 2 or are_batches(classes) or self._lists_loose_pictures(tables, way)):
            return read(tables)
        if level is None:
            raise self._no_labels(way)
        if (len(classes) == 1 or (classes and are_batches(classes))) and set(classes).isdisjoint(hints.known):
            if refusal := labels_in_names(printable(folder), contents(folder, self._files), hints.known):
                raise refusal
            if self._catalogue.faults and not hints.known:
                raise self._catalogue.faults[0]
        filed = read_classes(level, self._files, split)
        if not (tables := list(filter(names_its_labels, tables))):
            return self._at_the_right_level(filed, level, folder)
        for table in tables:
            try:
                listed = read([table])
            except DataError:
                continue
            if (verdict := outweighs(listed, filed, by_folder(level, folder))) is True:
                return listed
            if isinstance(verdict, Text):
                filed = filed.sourced(notes=(*filed.source.notes, verdict))
        return filed

    def _at_the_right_level(self, filed: Examples, level: str, folder: str) -> Examples:
        """The folders in `level` may be sites or batches, each with the classes in it or with a table of its own."""
        folders, known = holding(level, self._files), set(self._hints.known)
        if filed.source.split or len(folders) < 2 or not known.isdisjoint(filed.classes):
            return filed
        outer, inner = Option("label", by_folder(level, folder)), by_folder(level, folder, 1)
        for table in filter(names_its_labels, self._catalogue.along(folders[:1], folders[0])):
            if len({table.labelling.of(one.row) for one in table.entries() if one.path}) > 1:
                cause = f"the labels could be the folders of {filed.origin}, or in tables such as {table.name}."
                ways = t"Learn one folder at a time, with {Option('add', True)}, or give {outer} for the folders."
                raise DataError(cause, ways)
        if not (shared := shared_folders(folders, self._files)):
            return filed
        if not known.isdisjoint(shared) or (are_batches(filed.classes) and not are_batches(shared)):
            found = labels_by_pattern(self._everything(folder), inner, printable(folder))
            return found.sourced(labels=f"the class folders within {name_some(filed.classes, 3)}")
        ours, theirs = name_some(filed.classes, 3), name_some(shared, 3)
        if are_numbered(shared) and not are_numbered(filed.classes):
            note = t"the classes share the folders {theirs}. If those are the classes, give {Option('label', inner)}."
            return filed.sourced(notes=(*filed.source.notes, Text(note)))
        cause = f"the classes of {filed.origin} could be its folders ({ours}) or those within them ({theirs})."
        raise DataError(cause, t"Give {Option('label', inner)} for those within, or {outer} for its own.")

    def _lists_loose_pictures(self, tables: Sequence[Table], way: list[str]) -> bool:
        """Whether most of what they list is in no class folder."""
        loose = {path for path, is_folder in self._files.entries(way[-1]) if not is_folder}
        return any(2 * sum(one.path in loose for one in table.entries()) > len(table.entries()) for table in tables)

    def _everything(self, folder: str) -> Examples:
        if not any(contents(folder, self._files)):
            raise self._no_pictures(folder)
        count = sum(1 for _ in paths_under(folder, self._files))
        return Examples(
            printable(folder), (), count, partial(walk, folder, None, self._files), source=Source(folders=(folder,))
        )

    def _finished(self, examples: Examples, folder: str) -> Examples:
        """With its split's name, and with all that the data holds besides."""
        if folder != self._root and not examples.source.split:
            examples = examples.sourced(split=f"{split_of(last_name(folder))}, in {printable(folder)}")
        return examples.sourced(left_out=partial(leftovers, self._root, self._companions, examples))

    def _check_pairs(self, folder: str) -> None:
        files = self._companions.everything
        if self._hints.doubt_pairs and (sides := pair_folders(folder, files)):
            is_known = not {*map(last_name, sides)}.isdisjoint(self._hints.known)
            if not is_known and (are_named_so(*sides) or show_the_same(*sides, files)):
                inputs, targets = map(last_name, sides)
                raise PairsError(printable(f"{self._root} holds {inputs}/ and {targets}/, as pairs of pictures."))

    def _no_labels(self, way: list[str]) -> Exception:
        origin = printable(way[-1])
        if self._catalogue.faults:
            return self._catalogue.faults[0]
        if refusal := labels_in_names(origin, contents(way[0], self._files)):
            return refusal
        if packed := next(filter(has_archive_suffix, paths_under(way[0], self._files)), None):
            cause = f"{origin} has no class folders, and {printable(packed)} is not opened beside other pictures."
            return NoLabelsError(cause, "Unpack it, or give it as the data.")
        aside = chain.from_iterable(
            self._companions.among(self._companions.everything.entries(step)).values() for step in way
        )
        masks = ", and masks are no classes" if MASK in aside else ""
        remedy = t"Put each class's pictures in a folder of its own, "
        remedy += t"give a table of path and label, or give a pattern on their names as {Option('label')}."
        return NoLabelsError(f"{origin} has no class folders{masks}.", remedy)

    def _no_pictures(self, folder: str) -> DataError:
        if inner := next(filter(has_archive_suffix, paths_under(folder, self._files)), None):
            return DataError(f"{printable(folder)} holds no pictures but those in {printable(inner)}.", "Unpack that.")
        return DataError(f"{printable(folder)} holds no pictures.", "Check the path.")


def _narrowed(examples: Examples, listed: Examples) -> Examples:
    """To those that a table of splits lists."""
    names = {item.name for item in listed}
    found = Examples.of(examples.origin, [item for item in examples if item.name in names])
    if not found.classes:
        raise NoLabelsError(f"the pictures that {listed.origin} lists have no labels.", "Give a split that has.")
    ours, theirs = examples.source, listed.source
    return replace(
        found, source=replace(theirs, labels=ours.labels, notes=ours.notes, tables=ours.tables + theirs.tables)
    )
