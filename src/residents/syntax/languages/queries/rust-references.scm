[(identifier) (type_identifier) (crate) (super)] @use
[(field_expression field: (field_identifier) @member) (field_initializer field: (field_identifier) @member)
 (shorthand_field_initializer (identifier) @member) (field_pattern name: (_) @member)]
(scoped_identifier path: (self) @use)
[(field_expression value: (self) @self) (token_tree (self) @self)]
([(identifier) (type_identifier)] @self (#eq? @self "Self"))
[(scoped_identifier path: (_) @free) (scoped_type_identifier path: (_) @free) (token_tree (identifier) @free . "::")]
["." "::"] @dot
[(use_declaration) (extern_crate_declaration)] @skip

[(function_item name: (_) @label) (function_signature_item name: (_) @label) (struct_item name: (_) @label)
 (enum_item name: (_) @label) (trait_item name: (_) @label) (type_item name: (_) @label) (mod_item name: (_) @label)
 (const_item name: (_) @label) (static_item name: (_) @label) (enum_variant name: (_) @label)
 (macro_definition name: (_) @label) (lifetime (identifier) @label)]

[(function_item) (closure_expression)] @scope
(parameter pattern: (identifier) @bound type: (_) @type)
(closure_parameters (identifier) @bound)
(let_declaration pattern: (identifier) @bound) @declaration
(let_declaration pattern: (identifier) @bound type: (_) @type)
(let_declaration pattern: (identifier) @bound value: (struct_expression name: (_) @type))
(let_declaration pattern: (identifier) @bound
  value: (call_expression function: (scoped_identifier path: (_) @type name: (_) @_maker))
  (#any-of? @_maker "new" "default"))
(for_expression pattern: (identifier) @bound)
(tuple_pattern (identifier) @bound)
