[(annotation) (marker_annotation)] @attribute
[(block) @hidden (object_creation_expression (class_body) @hidden) (enum_constant (class_body) @hidden)]

[(method_declaration name: (_) @name) (annotation_type_element_declaration name: (_) @name)] @method
(constructor_declaration name: (_) @name parameters: (_) @parameters) @constructor
(compact_constructor_declaration name: (_) @name) @constructor
(_ declarator: (variable_declarator name: (_) @name)) @variable
(enum_constant name: (_) @name . (argument_list)? @body) @variable

[(class_declaration name: (_) @name) (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)
 (annotation_type_declaration name: (_) @name) (record_declaration name: (_) @name parameters: (_) @parameters)] @class
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @name) @variable))
(_ name: (_) @name
  [(superclass (_) @base) (super_interfaces (type_list (_) @base)) (extends_interfaces (type_list (_) @base))])

(import_declaration) @import
(package_declaration [(identifier) (scoped_identifier)] @package)
