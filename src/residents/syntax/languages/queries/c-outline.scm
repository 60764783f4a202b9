[(function_definition) (declaration) (field_declaration) (type_definition) (init_declarator) (pointer_declarator)
 (array_declarator) (parenthesized_declarator) (function_declarator) (attributed_declarator)] @wrapper
[(attribute_declaration) (attribute_specifier)] @attribute
[(function_definition declarator: (_) body: (_) @hidden) (parameter_list) @hidden (initializer_list) @hidden]

(function_declarator declarator: (identifier) @name) @function
(preproc_function_def name: (_) @name value: (_)? @body) @function
(preproc_def name: (_) @name value: (_)? @body) @variable
(enumerator name: (_) @name) @variable
[(declaration declarator: (identifier) @name) (field_declaration declarator: (field_identifier) @name)
 (init_declarator declarator: (identifier) @name) (array_declarator declarator: [(identifier) (field_identifier)] @name)
 (pointer_declarator declarator: [(identifier) (field_identifier)] @name)] @variable

[(struct_specifier name: (_) @name body: (_)) (union_specifier name: (_) @name body: (_))] @class
(enum_specifier name: (_) @name body: (_) @open) @class
(_ declarator: (type_identifier) @name) @class
(type_definition type: (_ body: (_) @body) declarator: (type_identifier) @name) @class
(type_definition type: (enum_specifier body: (_) @open) declarator: (type_identifier) @name)

(preproc_include) @import
