"""The members that the language, Node.js and browsers give their own objects."""

# The platform calls these itself, so no search finds their callers.
PROTOCOL_MEMBERS = frozenset(
    "constructor toString toLocaleString valueOf toJSON then handleEvent connectedCallback disconnectedCallback "  # noqa: SIM905
    "attributeChangedCallback _read _write _transform _flush _final _destroy".split()
)
_MEMBERS = PROTOCOL_MEMBERS | frozenset(
    """
    apply bind call name length prototype hasOwnProperty message stack cause code catch finally next done value return
    at concat copyWithin entries every fill filter find findIndex findLast findLastIndex flat flatMap forEach includes
    indexOf join keys lastIndexOf map pop push reduce reduceRight reverse shift slice some sort splice unshift values
    charAt charCodeAt codePointAt endsWith localeCompare match matchAll normalize padEnd padStart repeat replace
    replaceAll search split startsWith substr substring toLowerCase toUpperCase trim trimEnd trimStart toFixed
    exec test source flags lastIndex index input groups add clear delete get has set size buffer byteLength subarray
    getTime toISOString getFullYear getMonth getDate on once off emit addListener removeListener pipe read write end
    close destroy pause resume abort signal send json text body headers status url method path href host port
    log warn error info debug addEventListener removeEventListener dispatchEvent preventDefault stopPropagation target
    type key data id style className children parentNode append appendChild remove focus blur click getAttribute
    setAttribute querySelector querySelectorAll current props state render
    """.split()  # noqa: SIM905
)


def is_platform_member(name: str) -> bool:
    return name in _MEMBERS
