"""Rewriting statements so that names and loops are easy to follow."""

from dataclasses import replace

from ppc_cli.model.stan.syntax import Body, Command, Declare, For, If, Namer, Statement, While, renamed


def distinct(body: Body, used: set[str], namer: Namer, *, is_global: bool = False) -> Body:
    """With a name of its own for every local variable, so that a name has one type and one history.

    Loops may share a counter, which `used` holds as "for n".
    """
    done: list[Statement] = []
    while body:
        first = body[0]
        if isinstance(first, Declare) and not is_global:
            if {first.name, f"for {first.name}"} & used:
                body = renamed(body, {first.name: namer(first.name)})
            used.update(body[0].assigns)
        elif isinstance(first, For) and first.name in used:
            body = (*renamed([first], {first.name: namer(first.name)}), *body[1:])
        elif isinstance(first, For):
            used.add(f"for {first.name}")
        done.append(body[0].with_bodies(lambda inner: distinct(inner, used, namer)))
        body = body[1:]
    return tuple(done)


def without_continue(statement: Statement) -> list[Statement]:
    """In a loop, `if (c) continue; rest` → `if (c) {} else { rest }`."""
    return [statement.with_bodies(_as_branches) if isinstance(statement, For | While) else statement]


def _as_branches(body: Body) -> Body:
    for position, each in enumerate(body):
        if isinstance(each, If) and each.then and _is_continue(each.then[-1]) and not each.otherwise:
            rest = _as_branches(body[position + 1 :])
            return (*body[:position], replace(each, then=each.then[:-1], otherwise=rest))
    return body


def _is_continue(statement: Statement) -> bool:
    return isinstance(statement, Command) and statement.keyword == "continue"
