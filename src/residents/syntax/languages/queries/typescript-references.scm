[(identifier) (type_identifier) (shorthand_property_identifier)] @use
(member_expression property: (_) @member)
[(this) (super)] @self
["." "?."] @dot
[(import_statement) (export_statement source: (_))] @skip

[(function_declaration name: (_) @label) (class_declaration name: (_) @label) (interface_declaration name: (_) @label)
 (type_alias_declaration name: (_) @label) (export_specifier alias: (_) @label)]

[(function_declaration) (generator_function_declaration) (function_expression) (arrow_function) (method_definition)
 (for_in_statement) (catch_clause)] @scope
(required_parameter pattern: (identifier) @bound type: (type_annotation (type_identifier) @type)?)
(optional_parameter pattern: (identifier) @bound)
(arrow_function parameter: (identifier) @bound)
(variable_declarator name: (identifier) @bound)
(variable_declarator name: (identifier) @bound type: (type_annotation (type_identifier) @type))
(variable_declarator name: (identifier) @bound value: (new_expression constructor: (_) @type))
(for_in_statement left: (identifier) @bound)
(catch_clause parameter: (identifier) @bound)
(shorthand_property_identifier_pattern) @bound
(pair_pattern value: (identifier) @bound)
(array_pattern (identifier) @bound)
(rest_pattern (identifier) @bound)
