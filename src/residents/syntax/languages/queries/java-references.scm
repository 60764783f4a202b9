(identifier) @use @own
(type_identifier) @use
[(this) (super)] @self
["." "::"] @dot
[(import_declaration) (package_declaration)] @skip

[(class_declaration name: (_) @label) (interface_declaration name: (_) @label) (enum_declaration name: (_) @label)
 (record_declaration name: (_) @label) (method_declaration name: (_) @label) (constructor_declaration name: (_) @label)
 (enum_constant name: (_) @label)]

[(class_body) (method_declaration) (constructor_declaration) (lambda_expression)] @scope
(_ type: (_) @type declarator: (variable_declarator name: (_) @bound))
(local_variable_declaration type: (type_identifier) @_var (#eq? @_var "var")
  declarator: (variable_declarator name: (_) @bound value: (object_creation_expression type: (_) @type)))
[(formal_parameter type: (_) @type name: (_) @bound) (enhanced_for_statement type: (_) @type name: (_) @bound)]
[(catch_formal_parameter name: (_) @bound) (inferred_parameters (identifier) @bound)
 (lambda_expression parameters: (identifier) @bound)]
(method_invocation name: (_) @free)
