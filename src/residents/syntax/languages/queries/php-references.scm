(name) @use
["->" "?->" "::"] @dot
(relative_scope) @self
((variable_name) @self (#eq? @self "$this"))

[(variable_name (name) @label) (function_definition name: (_) @label) (method_declaration name: (_) @label)
 (class_declaration name: (_) @label) (interface_declaration name: (_) @label) (trait_declaration name: (_) @label)]
