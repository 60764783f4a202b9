[(identifier) (type_identifier) (package_identifier)] @use
(selector_expression field: (_) @member)
(keyed_element key: (literal_element (identifier) @member))
(package_identifier) @free
"." @dot
[(import_declaration) (package_clause)] @skip

[(function_declaration name: (_) @label) (type_spec name: (_) @label) (type_alias name: (_) @label)]

[(function_declaration) (method_declaration) (func_literal)] @scope
(parameter_declaration name: (identifier) @bound type: (_) @type)
(variadic_parameter_declaration name: (identifier) @bound)
(var_spec name: (identifier) @bound) @declaration
(var_spec name: (identifier) @bound type: (_) @type)
(const_spec name: (identifier) @bound)
(short_var_declaration left: (expression_list (identifier) @bound)) @declaration
(short_var_declaration left: (expression_list . (identifier) @bound .) right: (expression_list
  [(composite_literal type: (_) @type) (unary_expression operand: (composite_literal type: (_) @type))]))
(range_clause left: (expression_list (identifier) @bound))
